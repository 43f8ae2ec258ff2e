"""Measure the quality that a tenth of the negatives gives on the public tables.

rareodds is compared with two models that train on all rows, and with three recipes of imblearn.
"""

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


def fit_lightgbm(X, y, seed):
    return common.train_baseline(X, y, seed).predict


def fit_boosted_trees(X, y, seed):
    return common.predictor(rareodds.BoostedTrees(random_state=seed).fit(X, y))


def fit_rareodds(X, y, seed):
    return common.predictor(rareodds.DownsampledClassifier(keep=KEEP, random_state=seed).fit(X, y))


def imblearn_recipe(booster, calibration):
    """Return the method that under-samples, boosts and calibrates with imblearn's pipeline."""

    def fit(X, y, seed):
        sampler = RandomUnderSampler(
            sampling_strategy=lambda y: {0: round(KEEP * (y == 0).sum())}, random_state=seed
        )
        pipeline = make_pipeline(sampler, booster(n_estimators=150, **common.BASELINE))
        model = CalibratedClassifierCV(pipeline, method=calibration, cv=5)
        return common.predictor(model.fit(X, y))

    return fit


# Each method fits a model, and returns the function that gives its probabilities.
METHODS = {
    "LightGBM": fit_lightgbm,
    "BoostedTrees": fit_boosted_trees,
    "rareodds": fit_rareodds,
    "imblearn, sigmoid": imblearn_recipe(ProbabilityBooster, "sigmoid"),
    "imblearn, isotonic": imblearn_recipe(ProbabilityBooster, "isotonic"),
    "imblearn, Platt on logits": imblearn_recipe(LogitBooster, "sigmoid"),
}
ON_ALL_ROWS = ("LightGBM", "BoostedTrees")
READING_DATAFRAMES = ("BoostedTrees", "rareodds")


def measure(frame, y, splits, methods, give_frames):
    """Return each method's mean log loss, and its evaluation on each split."""
    codes = common.as_codes(frame)
    losses = {name: [] for name in methods}
    evaluations = {name: [] for name in methods}
    for seed in range(splits):
        for name in methods:
            X = frame if give_frames and name in READING_DATAFRAMES else codes
            X_train, X_test, y_train, y_test = common.split(X, y, seed)
            predict = METHODS[name](X_train, y_train, seed)
            p = predict(X_test)
            losses[name].append(log_loss(y_test, p))
            evaluations[name].append(rareodds.evaluate(y_test, p))
    return {name: np.mean(losses[name]) for name in methods}, evaluations


def calibration_cells(sampled_evaluations, full_evaluations, metric):
    """Return the mean of a metric that should be 1, and the number of splits that pass.

    A split passes if its interval holds 1, or if it is as near to 1 as the full model is.
    """
    passes = 0
    for sampled, full in zip(sampled_evaluations, full_evaluations, strict=True):
        low, high = sampled.intervals[metric]
        is_as_near = abs(getattr(sampled, metric) - 1) <= abs(getattr(full, metric) - 1)
        if low <= 1 <= high or is_as_near:
            passes += 1
    mean = np.mean([getattr(sampled, metric) for sampled in sampled_evaluations])
    return f"{mean:.3f}", passes


def main():
    parser = common.table_arguments(__doc__)
    parser.add_argument("--frames", action="store_true", help="give rareodds the DataFrames")
    parser.add_argument("--quick", action="store_true", help="leave out imblearn's recipes")
    arguments = parser.parse_args()
    methods = [*ON_ALL_ROWS, "rareodds"] if arguments.quick else list(METHODS)
    others = [name for name in methods if name != "LightGBM"]
    common.print_machine()

    against_lightgbm, against_full_model, loss_ratios = [], [], []
    for table in arguments.tables:
        frame, y = common.load(arguments.data, table)
        losses, evaluations = measure(frame, y, arguments.splits, methods, arguments.frames)
        ratio_cells = [f"{losses[name] / losses['LightGBM']:.3f}" for name in others]
        against_lightgbm.append([table, f"{losses['LightGBM']:.5f}", *ratio_cells])

        full_model = min(ON_ALL_ROWS, key=losses.get)
        loss_ratio = losses["rareodds"] / losses[full_model]
        base_rate_loss = log_loss(y, np.full(len(y), y.mean()))
        gain_kept = (base_rate_loss - losses["rareodds"]) / (base_rate_loss - losses[full_model])
        cells = [f"{loss_ratio:.3f}", f"{gain_kept:.1%}"]
        for metric in ("predicted_over_observed", "calibration_slope"):
            cells += calibration_cells(evaluations["rareodds"], evaluations[full_model], metric)
        against_full_model.append([table, *cells])
        loss_ratios.append(loss_ratio)
        common.print_progress(*against_lightgbm[-1], *cells)

    common.print_table(["table", "LightGBM's log loss", *others], against_lightgbm)
    passes = f"splits that pass, of {arguments.splits}"
    header = ["table", "log loss ratio, rareodds over the full model", "gain kept"]
    header += ["predicted over observed", passes, "calibration slope", passes]
    common.print_table(header, against_full_model)
    print(f"Log loss ratio: median {np.median(loss_ratios):.3f}, worst {max(loss_ratios):.3f}")


if __name__ == "__main__":
    main()
