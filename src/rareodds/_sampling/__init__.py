"""From a `RowSource` to a sample: the census, the pilot and the sieve."""
