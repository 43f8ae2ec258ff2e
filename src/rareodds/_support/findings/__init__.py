"""The catalogue of findings: one file for each subject, and one entry for each situation.

The code that notices a situation calls its entry's `finding` method with the values that the
message needs. No other code words a finding. `docs/findings.md` is written from these entries.

An entry that both kinds of model raise says "outcome", and not "label" or "count". It says "rows
with no event", and not "negatives" or "zeros".
"""
