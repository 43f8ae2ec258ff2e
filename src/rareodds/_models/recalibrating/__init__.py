"""The parts of a recalibration, which `_models/recalibration.py` puts together.

`agreement` measures the old predictions against the fresh rows, and `old_scores` and
`exposure_unit` say what that shows. Monitoring asks them too. A `recalibrators.Recalibrator` fits
the new curve, and judges it on held-out rows.
"""
