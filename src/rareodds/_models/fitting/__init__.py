"""The steps of a fit. Start reading at `fit.py`, which calls the others in order."""
