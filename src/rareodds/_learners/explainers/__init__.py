"""Each feature's contribution to a learner's logit, set against the population."""
