"""What the text of a cell means: a number, a date, a category or a missing value."""
