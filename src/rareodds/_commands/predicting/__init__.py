"""What `rareodds predict` needs for a hard cap, and how its output is recognised later."""
