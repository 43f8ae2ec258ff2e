"""The built-in learners: `BoostedTrees`, `Blend`, `Forest`, `Logistic` and `Poisson`."""
