"""The `Learner` protocol, the built-in learners, and adapters for other libraries' classifiers."""
