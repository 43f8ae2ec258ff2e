"""The columns that are not features: labels, weights, keep rates, groups, times and ids."""
