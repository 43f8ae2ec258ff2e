"""Why a model gives its probabilities: `explain` and `odds_ratios`."""
