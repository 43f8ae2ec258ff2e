"""The curve that turns a learner's scores into the population's probabilities."""
