"""The sections of a model report by which it is signed."""
