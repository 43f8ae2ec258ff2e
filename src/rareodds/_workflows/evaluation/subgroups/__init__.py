"""How well each subgroup is served. A subgroup is a segment of one of the columns of `by`.

`measuring.py` picks the kind of outcome, which `labels.py` or `counts.py` then measures and judges.
`standards.py` has what both demand of a gap. `diagnosis.py` words the verdicts as findings, and
`text.py` lays the figures out for a terminal. Nothing here imports scikit-learn.
"""
