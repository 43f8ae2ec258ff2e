"""Reading and writing tables on disk."""
