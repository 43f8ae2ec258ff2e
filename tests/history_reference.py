"""A history worked out row by row from its definition, and awkward tables to try it on."""

import math

import numpy as np
import pandas as pd

HOUR = pd.Timedelta("1h")
#: The arguments of the History that `by_brute_force` spells out.
ARGUMENTS = {
    "by": ["card", ("card", "shop")],
    "time": "at",
    "amounts": ["amount"],
    "windows": ["5h", "1d"],
}


def awkward_table(seed, rows=120):
    """Return unsorted rows with ties, missing values, refunds, one huge amount, and their labels.

    The times are whole hours, so that many rows lie exactly on a window's edge.
    """
    rng = np.random.default_rng(seed)
    amount = rng.choice([0, 0.1, 0.2, -0.3, 25, 99.99, np.nan], rows)
    amount[rng.integers(rows)] = 1e15
    X = pd.DataFrame(
        {
            "card": rng.choice(["a", "b", "c", None], rows, p=[0.5, 0.3, 0.1, 0.1]),
            "shop": rng.choice([1, 2, np.nan], rows, p=[0.6, 0.3, 0.1]),
            "at": pd.Timestamp("2025-03-08") + HOUR * rng.integers(0, 72, rows),
            "amount": amount,
        }
    )
    return X, rng.choice([0, 1, np.nan], rows, p=[0.4, 0.45, 0.15])


def by_brute_force(X, y, gap_hours):
    """Return the columns of `ARGUMENTS`, by looking at every pair of rows."""
    rows = X.assign(y=y).to_dict("records")
    records = []
    for row in rows:
        record = {}
        for entity in (["card"], ["card", "shop"]):
            if any(pd.isna(row[name]) for name in entity):
                continue
            same = [other for other in rows if all(other[name] == row[name] for name in entity)]
            aged = [((row["at"] - other["at"]) / HOUR, other) for other in same]
            earlier = [(age, other) for age, other in aged if age > 0]
            values = _of_rows(row, earlier) | _of_labels(earlier, gap_hours)
            record |= {f"{'__and__'.join(entity)}__{name}": v for name, v in values.items()}
        records.append(record)
    return pd.DataFrame(records, index=X.index, dtype=float)


def assert_same_history(actual, expected):
    assert len(expected.columns) > 40
    assert {name for name in actual.columns if "__" in name} == set(expected.columns)
    for name in expected.columns:
        values = actual[name].to_numpy(float, na_value=np.nan)
        np.testing.assert_allclose(values, expected[name], rtol=1e-9, atol=1e-9, err_msg=name)


def _mean(values):
    return math.fsum(values) / len(values) if values else math.nan


def _ratio(numerator, denominator):
    return numerator / denominator if denominator > 0 else math.nan


def _seconds(pick, ages):
    return 3600 * pick(ages) if ages else math.nan


def _of_rows(row, earlier):
    values = {
        "rows_up_to_20": min(len(earlier), 20),
        "since_row__at": _seconds(min, [age for age, _ in earlier]),
    }
    for window, hours in {"ever": math.inf, "5h": 5, "1d": 24}.items():
        inside = [other for age, other in earlier if age <= hours]
        amounts = [other["amount"] for other in inside if not math.isnan(other["amount"])]
        size = _mean([abs(amount) for amount in amounts])
        values[f"mean_{window}__amount"] = _mean(amounts)
        values[f"over_mean_{window}__amount"] = _ratio(row["amount"], size)
        if window == "ever":
            usual_size = size
            continue
        values[f"rows_{window}"] = len(inside)
        values[f"trend_{window}__amount"] = _ratio(size, usual_size)
        root_mean_square = math.sqrt(_mean([amount**2 for amount in amounts]))
        values[f"spread_{window}__amount"] = _ratio(root_mean_square, size)
    return values


def _of_labels(earlier, gap_hours):
    gap = f"gap_{gap_hours}h" if gap_hours else "gap_0"
    known = [(age, o["y"]) for age, o in earlier if age >= gap_hours and not math.isnan(o["y"])]
    event_ages = [age for age, label in known if label == 1]
    negative_ages = [age for age, label in known if label == 0]
    streak_ages = [age for age in event_ages if age < min(negative_ages, default=math.inf)]
    values = {
        f"events_up_to_20_{gap}": min(len(event_ages), 20),
        f"event_rate_ever_{gap}": _mean([label for _, label in known]),
        f"streak_{gap}": len(streak_ages),
        f"since_event_{gap}__at": _seconds(min, event_ages),
        f"since_negative_{gap}__at": _seconds(min, negative_ages),
        f"since_streak_{gap}__at": _seconds(max, streak_ages),
    }
    windows = {"5h": 5, "1d": 24}
    if 0 < gap_hours < 5:
        windows[f"{gap_hours}h"] = gap_hours
    for window, hours in windows.items():
        if gap_hours:
            labels = [label for age, label in known if age < gap_hours + hours]
        else:
            labels = [label for age, label in known if age <= hours]
        values[f"events_{window}_{gap}"] = sum(labels)
        values[f"event_rate_{window}_{gap}"] = _mean(labels)
    return values
