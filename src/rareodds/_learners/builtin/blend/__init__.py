"""`Blend`: several kinds of boosted trees on one sample, weighted on held-out rows.

`estimator` has the public class and its learner. `kinds` lists the kinds of trees, `growing`
tries them, and `weights` says how much each one counts.
"""
