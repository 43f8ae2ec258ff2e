"""scikit-learn's learners on a tenth of the negatives, against all rows recalibrated."""

import sys

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rareodds

import common

LEARNERS = {
    "random forest": lambda: RandomForestClassifier(50, min_samples_leaf=3, n_jobs=-1),
    "histogram boosting": HistGradientBoostingClassifier,
    "logistic regression": lambda: make_pipeline(
        SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000)
    ),
}


def on_all_rows(learner, X, y, seed):
    """The curve comes from out-of-bag scores, or from one more fit that holds out a quarter."""
    if isinstance(learner, RandomForestClassifier):
        learner.set_params(oob_score=True, random_state=seed).fit(X, y)
        calibrator = rareodds.Calibrator().fit(learner.oob_decision_function_, y)
        return lambda rows: calibrator.predict_proba(learner.predict_proba(rows))[:, 1]
    cv = StratifiedShuffleSplit(1, test_size=0.25, random_state=seed)
    return common.predictor(
        rareodds.DownsampledClassifier(learner, keep=1, cv=cv, random_state=seed).fit(X, y)
    )


def main():
    arguments = common.table_arguments(__doc__).parse_args()
    ratios = {}
    for table in arguments.tables:
        frame, y = common.load(arguments.data, table)
        codes, losses = common.as_codes(frame), np.zeros((len(LEARNERS), 2))
        for seed in range(arguments.splits):
            X, X_test, y_train, y_test = common.split(codes, y, seed)
            for at, make in enumerate(LEARNERS.values()):
                ours = rareodds.DownsampledClassifier(make(), keep=0.1, random_state=seed).fit(
                    X, y_train
                )
                pair = common.predictor(ours), on_all_rows(make(), X, y_train, seed)
                losses[at] += [log_loss(y_test, predict(X_test)) for predict in pair]
        ratios[table] = losses[:, 0] / losses[:, 1]
        print(table, ratios[table].round(3), file=sys.stderr, flush=True)
    ratios["median"] = np.median(list(ratios.values()), axis=0)
    common.print_table(
        ["table", *LEARNERS], [[name, *(f"{r:.3f}" for r in row)] for name, row in ratios.items()]
    )


if __name__ == "__main__":
    main()
