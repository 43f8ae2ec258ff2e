"""How good some probabilities are: metrics, their intervals, and the tables behind figures."""
