"""Monitoring a model on new rows, with their labels or without.

A run has two halves. The first goes through the rows once. It keeps sums, the labelled events'
predictions with those of up to a million negatives, and 2,000 whole rows.

1. `workflow.monitor` scores the rows batch by batch. For a file, `_commands/monitor.py` does.
   `labels` reads each row's label as an event, a negative, or pending.
2. `run.MonitoringRun.add` takes in each batch. For every period it keeps a `totals.PeriodTotals`,
   which holds sums of weights and probabilities, and the bin counts that `columns` makes.

The second half, `conclusions.conclude`, compares those sums with the `baseline`, which is what the
model's held-out rows showed.

3. `period_analysis` analyses all the rows together, and then each period. It asks `columns`
   whether each column has drifted, `expected` what the probabilities promise, and `outcomes`
   whether the labels bear that out. `faults` tells a broken column from one that merely drifted.
4. `column_drift` ranks the columns by how far their drift moves the score, which `effects`
   measures. `column_findings` says what became of each column that has drifted.
5. `triage` dates each warning, judges the alerts, and puts what to do in order, as `steps`.
6. `notes` adds what else the user should know, and `result.Monitoring` holds it all.

Both halves serve labels and counts alike. Only the figures and their words differ, and those come
from one of the two `reporters`. A count model's result is in `counts`.

A run reports the gravest of four changes. From mildest to gravest, they are:

- "inputs": columns or scores are distributed otherwise than in training.
- "base_rate": more or fewer events happen than were expected, at every score alike.
- "relation": the score no longer relates to the event as it did.
- "exposure": a count model's exposure has another unit, which spoils every expected count.
"""
