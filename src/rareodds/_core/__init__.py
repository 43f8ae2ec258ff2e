"""Arrays in, arrays out: odds, sampling, curves, metrics, thresholds and intervals."""
