"""Rules that choose a threshold, and what a threshold flags."""
