"""A fitted model as a file or as SQL."""
