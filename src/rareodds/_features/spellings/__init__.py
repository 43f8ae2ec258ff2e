"""The other ways in which a column may spell a category, a date, a number or a missing value."""
