"""The commands that go through a table in batches: sample, fit, predict, correct, calibrate."""

import hashlib
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import log_loss

import rareodds as ro

from helpers import run, simulate, spawn

LABEL = ("--target", "is_fraud")
ROLES = (*LABEL, "--id", "payment_id", "--group", "customer_id")


def test_a_sample_keeps_lines_types_and_order_and_its_rate_reveals_no_label(payments):
    for name in ("payments.csv", "payments.parquet"):
        run("sample", payments / name, *LABEL, "--keep", "channel:web=0.1,store=0.5", "--out", name)
    whole, sample = pq.read_table(payments / "payments.parquet"), pq.read_table("payments.parquet")
    ids = sample["payment_id"].to_numpy()
    assert sample.drop_columns("keep_rate").equals(whole.take(ids - 1))
    assert (np.diff(ids) > 0).all()
    lines = (payments / "payments.csv").read_text().splitlines()
    assert [line.rsplit(",", 1)[0] for line in Path("payments.csv").read_text().splitlines()] == [
        lines[i] for i in (0, *ids)
    ]
    sample, whole = sample.to_pandas(), whole.to_pandas()
    assert sample["is_fraud"].sum() == whole["is_fraud"].sum()
    assert (sample["keep_rate"] == np.where(sample["channel"] == "web", 0.1, 0.5)).all()
    assert (1 / sample["keep_rate"][sample["is_fraud"] == 0]).sum() == pytest.approx(
        len(whole), rel=0.05
    )


@pytest.mark.parametrize("flags", [(), ("--id", "n")])
def test_batches_change_nothing_and_a_second_draw_multiplies_the_rates(flags):
    pd.DataFrame({"n": range(4000), "y": np.arange(4000) % 100 == 0}).to_csv("t.csv", index=False)
    common = ("--target", "y", "--keep", 0.5, *flags)
    for size in (7, 1000):
        run("sample", "t.csv", *common, "--batch-rows", size, "--out", f"{size}.csv")
    assert Path("7.csv").read_bytes() == Path("1000.csv").read_bytes()
    run("sample", "7.csv", *common, "--out", "twice.csv")
    twice = pd.read_csv("twice.csv")
    assert (list(twice), set(twice["keep_rate"])) == (["n", "y", "keep_rate"], {0.25})
    assert len(twice) == pytest.approx(40 + 990, rel=0.1)


def test_the_draw_by_id_is_the_documented_hash():
    ids = [f"{n:04}é" for n in range(300)]
    pd.DataFrame({"id": ids, "y": np.arange(300) == 0}).to_csv("t.csv", index=False)
    run(
        "sample",
        "t.csv",
        *["--target", "y", "--keep", "0.3", "--id", "id", "--seed", "7", "--out", "s.jsonl"],
    )
    numbers = [
        int(hashlib.md5(f"sample:7:1000000000:{id_}".encode()).hexdigest()[:13], 16) / 16**13
        for id_ in ids
    ]
    expected = [
        id_ for id_, number in zip(ids, numbers, strict=True) if number < 0.3 or id_ == ids[0]
    ]
    assert pd.read_json("s.jsonl", lines=True)["id"].tolist() == expected


@pytest.mark.parametrize(
    ("ids", "message"), [([1.0, 2.0], "holds floats"), ([1, None], "empty in row 2")]
)
def test_float_and_null_ids_are_refused(ids, message):
    pq.write_table(pa.table({"id": ids, "y": [0, 1]}), "t.parquet")
    assert (
        message
        in run(
            "sample",
            "t.parquet",
            *["--target", "y", "--keep", "0.5", "--id", "id", "--out", "s.csv"],
            code=2,
        ).err
    )
    assert [path.name for path in Path().iterdir()] == ["t.parquet"]


def test_cells_stay_as_they_were_unless_excel_is_asked_for():
    text = 'note,code,x,y\n"=1+1",007,-1.50,1\n"a,""b""",NA,1e3,0\n'
    flags = ("--target", "y", "--keep", 1)
    assert (
        run("sample", "-", *flags, "--out", "-", stdin=text).out
        == 'note,code,x,y,keep_rate\n=1+1,007,-1.50,1,1\n"a,""b""",NA,1e3,0,1\n'
    )
    run("sample", "-", *flags, "--out", "s.csv", "--excel", stdin=text)
    assert (
        Path("s.csv")
        .read_bytes()
        .startswith(b"\xef\xbb\xbfnote,code,x,y,keep_rate\n'=1+1,007,-1.50,1,1\n")
    )


@pytest.fixture(scope="module")
def model(payments, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.rareodds"
    run("fit", payments / "payments.csv", *ROLES, "--keep", 0.1, "--out", path)
    return path


def test_a_fit_depends_on_neither_the_batches_nor_the_format(payments, model):
    result = run(
        "fit",
        payments / "payments.parquet",
        *ROLES,
        *["--keep", "0.1", "--batch-rows", "3000", "--out", "m", "--json"],
    ).json
    frame = pd.read_parquet(payments / "payments.parquet")
    np.testing.assert_array_equal(
        ro.load("m").predict_proba(frame), ro.load(model).predict_proba(frame)
    )
    events = frame["is_fraud"].sum()
    assert result["train_rows"] == events + round(0.1 * (len(frame) - events))
    assert result["held_out"]["roc_auc"] > 0.85


@pytest.mark.parametrize(
    "flags",
    ["", "--sampling uniform", "--model forest --param n_estimators=15", "--time t --gap 100"],
)
def test_a_fit_from_a_sorted_file_is_as_good_as_one_in_memory(flags):
    """benchmarks/simulations/cli.py holds this to closer bounds, on more rows."""
    X, y, _ = simulate(40_000, 0, -4)
    features = pd.DataFrame(X, columns=list("abcde"))
    table = features.assign(y=y)
    time = None
    if "--time" in flags:
        time = np.arange(len(y))
        table["t"] = time
    events_first = np.argsort(-y, kind="stable")
    table.iloc[events_first].to_parquet("t.parquet", index=False, row_group_size=5000)
    run("fit", "t.parquet", "--target", "y", "--keep", 0.1, *flags.split(), "--out", "m")

    from_file = ro.load("m")
    in_memory = ro.DownsampledClassifier(**from_file.get_params(deep=False))
    in_memory.fit(features, y, time=time)
    X_new, y_new, truth = simulate(15_000, 1, -4)
    p_from_file = from_file.predict_proba(X_new)[:, 1]
    loss_in_memory = log_loss(y_new, in_memory.predict_proba(X_new)[:, 1])
    assert log_loss(y_new, p_from_file) == pytest.approx(loss_in_memory, rel=0.03)
    assert p_from_file.mean() == pytest.approx(truth.mean(), rel=0.12)


def test_a_sample_that_will_not_fit_is_refused_with_a_keep_that_would(payments):
    common = ("fit", payments / "payments.csv", *ROLES, "--memory", "5MB", "--out", "m")
    assert "--keep 0.05 would fit" in run(*common, "--keep", 0.9, code=2).err
    run(*common, "--keep", 0.05)


def test_predict_matches_columns_by_name_and_keeps_the_order(payments, model):
    frame = pd.read_parquet(payments / "payments.parquet")[:3000]
    frame.loc[[5, 2500], "merchant"] = "casino"
    frame.iloc[:, ::-1].rename(columns=str.upper).to_csv(
        "new.csv", index=False, sep=";", decimal=","
    )
    result = run(
        "predict",
        model,
        "new.csv",
        "--columns",
        "id=payment_id,=target=probability,flagged",
        "--batch-rows",
        1000,
        "--out",
        "p.csv",
    )
    written, loaded = pd.read_csv("p.csv"), ro.load(model)
    with pytest.warns(UserWarning, match="casino"):
        p = loaded.predict_proba(frame)[:, 1]
    assert list(written) == ["id", "'=target", "flagged"]
    np.testing.assert_array_equal(written, np.c_[frame["payment_id"], p, p >= loaded.threshold_])
    assert result.err.count("'casino'") == 1


def test_codes_that_look_like_numbers_keep_the_type_of_training():
    shop = np.tile(["007", "120", "x"], 500)
    pd.DataFrame(
        {
            "shop": shop,
            "y": np.random.default_rng(0).random(1500) < np.where(shop == "120", 0.5, 0.02),
        }
    ).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--out", "m")
    out = run(
        "predict", "m", "-", "--columns", "probability", "--out", "-", stdin="shop,n\n120,1\n"
    ).out
    assert float(out.split()[1]) == pytest.approx(0.5, abs=0.07)


def test_predict_refuses_what_would_lose_something(payments, model):
    frame = pd.read_csv(payments / "payments.csv")[:100]
    Path("p.csv").write_text("earlier")
    for changed, message in (
        (frame.drop(columns="amount"), "no column 'amount'"),
        (frame.assign(probability=1), "two columns called 'probability'"),
        (frame.assign(amount=["1"] * 99 + ["lots"]), "row 100 has 'lots'"),
    ):
        changed.to_csv("new.csv", index=False)
        assert (
            message
            in run("predict", model, "new.csv", "--batch-rows", 10, "--out", "p.csv", code=2).err
        )
    Path("link.csv").symlink_to("new.csv")
    assert "overwrite" in run("predict", model, "new.csv", "--out", "link.csv", code=2).err
    assert (
        "not a rareodds model" in run("predict", "p.csv", "new.csv", "--out", "q.csv", code=2).err
    )
    assert (Path("p.csv").read_text(), len(list(Path().iterdir()))) == ("earlier", 3)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_killed_run_leaves_the_earlier_file_whole(payments, model, name):
    Path("p.csv").write_text("earlier")
    process = spawn(
        "predict",
        model,
        payments / "payments.csv",
        *["--batch-rows", "2", "--out", "p.csv"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not any(
        part.stat().st_size for part in Path().glob(".*.part")
    ):
        time.sleep(0.05)
    process.send_signal(getattr(signal, name))
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert Path("p.csv").read_text() == "earlier"
    assert name == "SIGKILL" or not list(Path().glob(".*.part"))


def test_correct_applies_each_segments_rate():
    text = "channel,score\nweb,0.5\nstore,0.5\n"
    run(
        "correct",
        "-",
        *[
            "--score",
            "score",
            "--trained-keep-rate",
            "channel:web=0.01,store=0.1",
            "--out",
            "c.tsv.gz",
        ],
        stdin=text,
    )
    assert pd.read_csv("c.tsv.gz", sep="\t")["probability"].tolist() == pytest.approx(
        [1 / 101, 1 / 11]
    )


def test_a_calibrator_is_saved_described_and_applied(payments):
    data = payments / "scores.csv"
    run(
        "calibrate",
        data,
        *LABEL,
        *[
            "--score",
            "old_score",
            "--trained-keep-rate",
            "0.02",
            "--cost-fp",
            "5",
            "--cost-fn",
            "amount",
            "--out",
            "c",
        ],
    )
    run("predict", "c", data, "--out", "p.parquet")
    rows = pd.read_parquet("p.parquet")
    assert rows["probability"].sum() == pytest.approx(rows["is_fraud"].sum(), rel=0.01)
    assert (rows["flagged"] == (rows["probability"] >= 5 / (5 + rows["amount"]))).all()
    assert run("info", "c", "--json").json["calibrator"] == ro.load("c").to_dict()


def test_info_describes_a_classifier(model):
    text = run("info", model).out
    assert all(
        part in text
        for part in (
            "BoostedTrees",
            "categories: channel, merchant",
            "keep rate of 0.1",
            "best F1",
            "format 3",
        )
    )


@pytest.mark.parametrize("row", [5, 2000])
def test_a_stray_word_among_measurements_is_refused(payments, row):
    frame = pd.read_csv(payments / "payments.csv", dtype=str)[:4000]
    frame.loc[row, "amount"] = "about 20"
    frame.to_csv("t.csv", index=False)
    assert (
        f"row {row + 1:,} has 'about 20'" in run("fit", "t.csv", *ROLES, "--out", "m", code=2).err
    )


def test_predict_reads_doubtful_dates_in_the_order_of_training():
    days = pd.date_range("2025-01-01", periods=2000)
    pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "y": days.day_of_week == 5}).to_csv(
        "t.csv", index=False
    )
    run("fit", "t.csv", "--target", "y", "--out", "m")
    # The first of February is a Saturday, and the second of January is not.
    out = run(
        "predict", "m", "-", "--columns", "flagged", "--out", "-", stdin="day,n\n01/02/2025,1\n"
    ).out
    assert out.split() == ["flagged", "1"]
