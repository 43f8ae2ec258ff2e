"""What a run keeps of its rows besides the totals of its periods."""
