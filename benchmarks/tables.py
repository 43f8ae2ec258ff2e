"""rareodds beside the full-data models and the usual recipes, on a tenth of the negatives."""

import sys

import lightgbm as lgb
import numpy as np
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

import rareodds

import common

KEEP = 0.1


class LogitBooster(lgb.LGBMClassifier):
    """Offers its logit, on which CalibratedClassifierCV then fits Platt's sigmoid."""

    def decision_function(self, X):
        return self.predict_proba(X, raw_score=True)


class ProbabilityBooster(lgb.LGBMClassifier):
    """Offers probabilities alone, whichever version of LightGBM this is."""

    @property
    def decision_function(self):
        raise AttributeError("decision_function")


def ours(**options):
    def fit(X, y, seed):
        model = rareodds.DownsampledClassifier(random_state=seed, **options)
        return common.predictor(model.fit(X, y))

    return fit


def all_rows(X, y, seed):
    return common.predictor(rareodds.BoostedTrees(random_state=seed).fit(X, y))


def recipe(booster, method):
    def fit(X, y, seed):
        sampler = RandomUnderSampler(
            sampling_strategy=lambda y: {0: round(KEEP * (y == 0).sum())}, random_state=seed
        )
        pipeline = make_pipeline(sampler, booster(n_estimators=150, **common.BASELINE))
        return common.predictor(CalibratedClassifierCV(pipeline, method=method, cv=5).fit(X, y))

    return fit


METHODS = {
    "baseline": common.fit_baseline,
    "BoostedTrees": all_rows,
    "rareodds": ours(keep=KEEP),
    "imblearn, sigmoid": recipe(ProbabilityBooster, "sigmoid"),
    "imblearn, isotonic": recipe(ProbabilityBooster, "isotonic"),
    "imblearn, Platt on logits": recipe(LogitBooster, "sigmoid"),
}
FULL = ("baseline", "BoostedTrees")


def measure(frame, y, splits, methods, frames):
    """For each method: its mean log loss, and its evaluations."""
    codes = common.as_codes(frame)
    numbers, evaluations = {name: [] for name in methods}, {name: [] for name in methods}
    for seed in range(splits):
        for name in methods:
            X = frame if frames and name.startswith(("rareodds", "Boosted")) else codes
            X_train, X_test, y_train, y_test = common.split(X, y, seed)
            p = METHODS[name](X_train, y_train, seed)(X_test)
            numbers[name].append(log_loss(y_test, p))
            evaluations[name].append(rareodds.evaluate(y_test, p))
    return {name: np.mean(each) for name, each in numbers.items()}, evaluations


def calibration_cell(ours, full, metric):
    """The mean, and in how many splits it is within error of 1 or as near as the full model."""
    good = 0
    for mine, theirs in zip(ours, full, strict=True):
        low, high = mine.intervals[metric]
        nearer = abs(getattr(mine, metric) - 1) <= abs(getattr(theirs, metric) - 1)
        good += low <= 1 <= high or nearer
    return f"{np.mean([getattr(e, metric) for e in ours]):.3f} ({good}/{len(ours)})"


def main():
    parser = common.table_arguments(__doc__)
    parser.add_argument("--frames", action="store_true", help="give rareodds the DataFrames")
    parser.add_argument("--quick", action="store_true", help="only the full models and rareodds")
    arguments = parser.parse_args()
    methods = list(METHODS)[:3] if arguments.quick else list(METHODS)
    common.print_machine()
    rows, details, ratios = [], [], []
    for table in arguments.tables:
        frame, y = common.load(arguments.data, table)
        losses, evaluations = measure(frame, y, arguments.splits, methods, arguments.frames)
        cells = [f"{losses[name] / losses['baseline']:.3f}" for name in methods[1:]]
        rows.append([table, f"{losses['baseline']:.5f}", *cells])
        best = min(FULL, key=losses.get)
        base = log_loss(y, np.full(len(y), y.mean()))
        ratios.append(losses["rareodds"] / losses[best])
        pair = evaluations["rareodds"], evaluations[best]
        details.append(
            [
                table,
                f"{ratios[-1]:.3f}",
                f"{(base - losses['rareodds']) / (base - losses[best]):.1%}",
                calibration_cell(*pair, "predicted_over_observed"),
                calibration_cell(*pair, "calibration_slope"),
            ]
        )
        print(*rows[-1], *details[-1][1:], sep=" | ", file=sys.stderr, flush=True)
    common.print_table(["table", *methods], rows)
    header = ["log loss over the better full model's", "gain kept"]
    common.print_table(["table", *header, "predicted / observed", "slope"], details)
    print(f"Over the better full model: median {np.median(ratios):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
