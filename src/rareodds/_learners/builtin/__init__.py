"""The learners that come with rareodds: `BoostedTrees`, `Forest`, `Logistic` and `Poisson`."""
