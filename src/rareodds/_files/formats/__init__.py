"""One reader for each file format, and how a file finds its reader."""
