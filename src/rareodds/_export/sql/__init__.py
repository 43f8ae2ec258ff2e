"""Models and samples as SQL text."""
