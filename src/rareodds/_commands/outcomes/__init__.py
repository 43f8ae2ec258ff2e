"""What the kind of outcome decides for every command: its estimator, and the flags it takes."""
