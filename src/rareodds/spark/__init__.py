"""Sampling, fitting, scoring and judging on PySpark DataFrames.

It needs the extra ``spark``, and rareodds on the executors as well as on the driver. Where the
in-memory functions take arrays, these take column names. A keep rate is a number, a column's name,
or ``"channel:web=0.01,store=0.1"``.
"""

from importlib.util import find_spec

if find_spec("pyspark") is None:
    raise ImportError('rareodds.spark needs PySpark. Install the extra: pip install ".[spark]"')

from rareodds.spark._drawing import fit, sample
from rareodds.spark._judging import evaluate
from rareodds.spark._scoring import correct, predict

__all__ = ["correct", "evaluate", "fit", "predict", "sample"]
