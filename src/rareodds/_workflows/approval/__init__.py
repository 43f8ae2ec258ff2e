"""The report by which a model is approved: `model_report`."""
