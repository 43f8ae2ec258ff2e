"""Tables on disk, and the model file."""
