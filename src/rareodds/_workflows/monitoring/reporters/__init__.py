"""What monitoring reports of each kind of outcome. `conclude` picks one reporter for a run."""
