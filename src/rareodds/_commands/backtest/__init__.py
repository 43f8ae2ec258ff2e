"""`rareodds backtest`, which parses a file a few times and never holds it whole."""
