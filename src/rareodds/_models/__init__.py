"""The classifier, the calibrator, the learners and the encoding of features."""
