"""Each column's part in a learner's logit, set against the population."""
