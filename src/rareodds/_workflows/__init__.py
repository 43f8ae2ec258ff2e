"""Studies, sweeps and evaluations: the steps that lead from rows to a result."""
