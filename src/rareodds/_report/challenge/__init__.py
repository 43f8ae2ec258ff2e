"""The pages of a champion and its challengers, for labels and for counts."""
