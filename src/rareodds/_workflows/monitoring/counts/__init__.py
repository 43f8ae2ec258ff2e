"""What `monitor` returns for a count model, and how that is written as text."""
