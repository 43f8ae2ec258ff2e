"""Compare scikit-learn's learners on a tenth of the negatives with the same ones on all rows."""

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


def fit_on_sample(learner, X, y, seed):
    """Fit on a tenth of the negatives, and return the function that gives the probabilities."""
    model = rareodds.DownsampledClassifier(learner, keep=0.1, random_state=seed)
    return common.predictor(model.fit(X, y))


def fit_on_all_rows(learner, X, y, seed):
    """Fit and calibrate on all rows, and return the function that gives the probabilities.

    A forest's curve comes from its out-of-bag scores. That of any other learner comes from one more
    fit, which holds out a quarter of the rows.
    """
    if isinstance(learner, RandomForestClassifier):
        learner.set_params(oob_score=True, random_state=seed).fit(X, y)
        calibrator = rareodds.Calibrator().fit(learner.oob_decision_function_, y)
        return lambda rows: calibrator.predict_proba(learner.predict_proba(rows))[:, 1]
    cv = StratifiedShuffleSplit(1, test_size=0.25, random_state=seed)
    model = rareodds.DownsampledClassifier(learner, keep=1, cv=cv, random_state=seed)
    return common.predictor(model.fit(X, y))


def loss_ratios(frame, y, splits):
    """Return each learner's log loss on the sample over that on all rows."""
    codes = common.as_codes(frame)
    on_sample, on_all_rows = np.zeros(len(LEARNERS)), np.zeros(len(LEARNERS))
    for seed in range(splits):
        X_train, X_test, y_train, y_test = common.split(codes, y, seed)
        for position, make_learner in enumerate(LEARNERS.values()):
            predict = fit_on_sample(make_learner(), X_train, y_train, seed)
            on_sample[position] += log_loss(y_test, predict(X_test))
            predict = fit_on_all_rows(make_learner(), X_train, y_train, seed)
            on_all_rows[position] += log_loss(y_test, predict(X_test))
    return on_sample / on_all_rows


def main():
    arguments = common.table_arguments(__doc__).parse_args()
    ratios = {}
    for table in arguments.tables:
        frame, y = common.load(arguments.data, table)
        ratios[table] = loss_ratios(frame, y, arguments.splits)
        common.print_progress(table, *ratios[table].round(3))
    ratios["median"] = np.median(list(ratios.values()), axis=0)
    lines = [[table, *(f"{ratio:.3f}" for ratio in ratios[table])] for table in ratios]
    common.print_table(["table", *LEARNERS], lines)


if __name__ == "__main__":
    main()
