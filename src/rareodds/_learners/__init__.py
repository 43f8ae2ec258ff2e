"""The `Learner` protocol, a file for each learner, and trees as plain arrays."""
