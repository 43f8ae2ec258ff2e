"""The scikit-learn estimators that users hold, each around one `FittedModel`."""
