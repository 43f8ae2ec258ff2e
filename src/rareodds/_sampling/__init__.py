"""From a `RowSource` to a sample: counting the classes, training the pilot and choosing rows."""
