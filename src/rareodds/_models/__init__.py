"""The one fit, the `FittedModel` that it gives, and the estimators that hold such a model."""
