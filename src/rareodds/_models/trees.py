"""Fitted LightGBM models, and the threads that grow them."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import lightgbm as lgb
import numpy as np
from joblib import cpu_count
from scipy.special import expit, logit

from rareodds._core.sampling import random_of_each
from rareodds._core.types import Array, Floats

Item = TypeVar("Item")
Out = TypeVar("Out")

#: LightGBM settings that every model here shares.
COMMON = {
    "verbosity": -1,
    "deterministic": True,
    "force_row_wise": True,
    "feature_pre_filter": False,
    # Splits on categories with many levels overfit at LightGBM's defaults.
    "cat_smooth": 40,
    "cat_l2": 200,
    "max_cat_threshold": 8,
    "min_data_per_group": 30,
}

_worker = threading.local()


def count_threads(n_jobs: int | None) -> int:
    """Every core for None or -1, all but one for -2, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, int(cpu_count(only_physical_cores=True)) + 1 + (n_jobs or -1))


def in_parallel(work: Callable[[Item], Out], items: Iterable[Item], threads: int) -> list[Out]:
    """Run whole models side by side, which on small samples beats LightGBM's own threads."""
    items = list(items)
    if threads == 1 or len(items) == 1:
        return [work(item) for item in items]
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "stop", stop))
    try:
        return list(pool.map(work, items))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def stop_if_interrupted(_: Any) -> None:
    """A LightGBM callback that ends a worker's model once the caller has given up."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise KeyboardInterrupt


def binned(
    matrix: Any, y: Array, categorical: list[int], params: dict[str, Any], **per_row: Any
) -> lgb.Dataset:
    """Bin the features once, for all the models that train on parts of these rows.

    The edges come from a few thousand rows of each class, so they are fine where the rare one lies.
    """
    chosen = random_of_each(y == 0, (4000, 4000), np.random.default_rng(params["seed"]))
    options: dict[str, Any] = {"params": params, "categorical_feature": categorical}
    edges = lgb.Dataset(matrix[chosen], **options) if len(chosen) < len(y) else None
    return lgb.Dataset(matrix, y, reference=edges, **options, **per_row).construct()


def part_of(data: lgb.Dataset, mask: Array) -> lgb.Dataset:
    """Some rows of a binned data set."""
    return data if mask.all() else data.subset(np.flatnonzero(mask).tolist()).construct()


@dataclass(frozen=True)
class Trees:
    """Models whose outputs are averaged: logits if boosted, and probabilities in a forest.

    `member` gives the split whose training rows each model learnt from.
    """

    boosters: Sequence[lgb.Booster]
    member: Sequence[int]
    #: "forest" is our own; "probability" is one model whose output LightGBM turns into one.
    kind: Literal["boosted", "forest", "probability"] = "boosted"
    intercept: float = 0.0

    @property
    def forest(self) -> bool:
        """Whether the outputs are probabilities."""
        return self.kind != "boosted"

    def output(self, matrix: Any, threads: int, member: int | None = None) -> Floats:
        """The average over all models, or over one member's."""
        chosen = [b for b, m in zip(self.boosters, self.member, strict=True) if member in (None, m)]
        if not matrix.shape[0]:
            return np.empty(0)
        shares = [booster.num_trees() if self.kind == "forest" else 1 for booster in chosen]
        total = np.zeros(matrix.shape[0])
        for booster, share in zip(chosen, shares, strict=True):
            raw = booster.predict(matrix, raw_score=not self.forest, num_threads=threads)
            total += share * np.asarray(raw)
        mean = total / sum(shares) + self.intercept
        # Pure leaves come out up to 1e-7 off 0 and 1, which would break ties at random.
        return np.clip(mean.round(6), 0, 1) if self.kind == "forest" else mean

    def margin(self, matrix: Any, threads: int, member: int | None = None) -> Floats:
        """The logit of the second class."""
        output = self.output(matrix, threads, member)
        return logit(output) if self.forest else output

    def probability(self, matrix: Any, threads: int) -> Floats:
        """The probability of the second class."""
        output = self.output(matrix, threads)
        return output if self.forest else expit(output)
