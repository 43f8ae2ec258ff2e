"""What a command hands to the writer of its report: the result, and facts about the file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from rareodds._support.findings.finding import Finding
from rareodds._workflows.approval.count_result import CountModelReport
from rareodds._workflows.approval.result import ModelReport
from rareodds._workflows.backtest.result import Backtest
from rareodds._workflows.evaluation.comparison import Comparison
from rareodds._workflows.evaluation.counts.comparison import CountComparison
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.monitoring.counts.result import CountMonitoring
from rareodds._workflows.monitoring.result import Monitoring
from rareodds._workflows.study.count_result import CountStudy
from rareodds._workflows.study.study_result import Study
from rareodds._workflows.study.sweep_result import Sweep


@dataclass(frozen=True)
class Reported:
    """Everything that a report's folder is made from."""

    result: (
        Study
        | CountStudy
        | Sweep
        | Evaluation
        | Comparison
        | CountEvaluation
        | CountComparison
        | ModelReport
        | CountModelReport
        | Monitoring
        | CountMonitoring
        | Backtest
    )
    #: What the page says of the data, such as the file's name and its target.
    about: dict[str, str]
    #: A study's predictions for its test rows, or a temporary CSV file that holds a backtest's.
    predictions: pa.Table | Path | None = None
    #: Those of the result's findings that arose in reading the file. The observer has had them.
    file_findings: tuple[Finding, ...] = ()

    @property
    def workflow_findings(self) -> list[Finding]:
        """The result's findings, without those that arose in reading the file."""
        return [finding for finding in self.result.findings if finding not in self.file_findings]

    def with_file_findings(self, file_findings: Sequence[Finding]) -> "Reported":
        """Add the file's findings to the result's, so that they reach the JSON and the page."""
        added = tuple(finding for finding in file_findings if finding not in self.result.findings)
        findings = [*self.result.findings, *added]
        if isinstance(self.result, ModelReport | CountModelReport):
            # A model report lists its warnings first.
            findings.sort(key=lambda finding: finding.severity != "warning")
        result = replace(self.result, findings=tuple(findings))
        return replace(self, result=result, file_findings=tuple(file_findings))
