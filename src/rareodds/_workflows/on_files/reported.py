"""A result from a file, with what its report says besides."""

from dataclasses import dataclass

import pyarrow as pa

from rareodds._workflows.comparison import Comparison
from rareodds._workflows.evaluation import Evaluation
from rareodds._workflows.monitoring.results import Monitoring
from rareodds._workflows.report_result import ModelReport
from rareodds._workflows.study_result import Study
from rareodds._workflows.sweep_result import Sweep


@dataclass(frozen=True)
class Reported:
    """All that a report's folder is made from."""

    result: Study | Sweep | Evaluation | Comparison | ModelReport | Monitoring
    #: Words on the data, such as its file and its label column.
    about: dict[str, str]
    predictions: pa.Table | None = None
