"""A logistic or a Poisson regression: its design matrix, its terms and their intervals."""
