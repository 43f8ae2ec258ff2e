"""Reading points in time and lengths of time."""
