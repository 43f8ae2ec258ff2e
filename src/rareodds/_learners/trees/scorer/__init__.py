"""Adding up trees, with the sums of LightGBM to the last bit."""
