"""Save and pickle one model of each kind that format 3 is the first to hold.

    python tests/files/released/write_format_3.py

Its files are never written again. `tests/migrations/test_format_3.py` opens them.
"""

import json
import warnings

import joblib
import numpy as np
from write_pickles import ALL_COLUMNS, FOLDER, simulate

import rareodds as ro


def models():
    table, labels, p = simulate(2500, 0)
    X, trees = table[ALL_COLUMNS], ro.BoostedTrees(4, max_depth=3)
    counts = np.random.default_rng(1).poisson(2 * p)
    options = {"keep": 0.3, "random_state": 0}
    yield "blend", ro.DownsampledClassifier(ro.Blend(max_depth=1), cv=2, **options).fit(X, labels)
    yield (
        "in-time",
        ro.DownsampledClassifier(trees, gap="1d", **options).fit(X, labels, time=table["at"]),
    )
    for name, learner in (("counts", trees), ("poisson", ro.Poisson())):
        regressor = ro.DownsampledRegressor(learner, **options)
        yield name, regressor.fit(X, counts, exposure=np.full(len(X), 0.5))


def main():
    rows = simulate(12, 2)[0][ALL_COLUMNS]
    recorded = {"rows": json.loads(rows.to_json(orient="records", date_format="iso")), "models": {}}
    for name, model in models():
        ro.save(model, FOLDER / f"format-3-{name}.rareodds")
        joblib.dump(model, FOLDER / f"pickle-3-{name}.joblib", compress=("xz", 6))
        predict = getattr(model, "predict_proba", model.predict)
        recorded["models"][name] = predict(rows).tolist()
    (FOLDER / "format-3.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
