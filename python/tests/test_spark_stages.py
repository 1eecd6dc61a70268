"""A Spark job's stages give one machine's bits, however the work is split."""

import shutil
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import skewless
from spark_cases import (
    BUSY,
    CLICKS,
    MASK_KEY,
    PEOPLE,
    USERS,
    Shop,
    assert_same,
    hashed,
    minutes,
    numbered,
)
from spark_simulated import QUESTIONS, TABLE_ROWS, Simulated

pytestmark = pytest.mark.filterwarnings("ignore:.*skipped.*null key:skewless.SkewlessWarning")


@pytest.mark.parametrize("seed", range(8))
def test_any_split_gives_one_machines_features(tmp_path, seed):
    shop = Shop(tmp_path, seed, size=1500)
    if seed % 2:
        shop.push()
    simulated = Simulated(shop.project, "shop", task_rows=[3, 20, 150, 100_000][seed // 2])
    assert_same(simulated.dataset(shop.rows), shop.project.dataset("shop", shop.rows))


def test_a_key_with_all_the_history_is_cut_by_time(define):
    clicks = pa.table(
        {"user": [BUSY] * 20_000, "at": minutes(range(20_000)), "price": range(20_000)}
    )
    simulated = Simulated(define(CLICKS, clicks=clicks), "latest", task_rows=1000)
    asked = range(60, 20_000, 7)
    got = simulated.dataset(pa.table({"user": [BUSY] * len(asked), "t": minutes(asked)})).sort_by(
        "t"
    )
    assert got["seen.price"].to_pylist() == [minute - 1 for minute in asked]
    assert set(got["seen.count"].to_pylist()) == {60}
    assert simulated.largest_share(TABLE_ROWS) < 0.15


def test_a_key_with_all_the_input_at_one_instant_is_spread_over_copies(define):
    clicks = pa.table({"user": [BUSY] * 3, "at": minutes([0, 1, 5]), "price": [7, 8, 9]})
    simulated = Simulated(define(CLICKS, clicks=clicks), "latest", task_rows=1000)
    got = simulated.dataset(pa.table({"user": [BUSY] * 20_000, "t": minutes([2]) * 20_000}))
    assert got["seen.price"].to_pylist() == [8] * 20_000
    assert simulated.largest_share(QUESTIONS) < 0.15


def test_a_projects_own_transform_travels_with_the_job(define, tmp_path):
    guests = Path(__file__).parents[2] / "crates" / "wasm" / "tests" / "guests"
    module = Path(shutil.copy(guests / "echo.wasm", tmp_path))
    (tmp_path / "users.csv").write_text("user,age\n1,30\n2,40\n")
    definitions = USERS.replace('"who.age"', '"again"').replace(
        "[models.age]",
        'derive.echoed = "echo(age)"\n[models.age]\nderive.again = "echo(who.echoed)"',
    )
    project = define('transforms.echo = "echo.wasm"\n' + definitions)
    simulated = Simulated(project, "age", task_rows=1000)
    module.unlink()
    got = simulated.dataset(pa.table({"user": [1, 2, 3]})).sort_by("user")
    assert got["again"].to_pylist() == [30, 40, None]


def test_a_file_too_large_to_travel_is_read_where_it_lies(define, tmp_path):
    path = tmp_path / "users.csv"
    path.write_text(f"user,age,unread\n1,30,{'x' * (33 << 20)}\n")
    simulated, rows = Simulated(define(USERS), "age", task_rows=1000), pa.table({"user": [1]})
    assert simulated.dataset(rows)["who.age"].to_pylist() == [30]
    path.unlink()
    with pytest.raises(skewless.FileError, match="this executor has no such file"):
        simulated.dataset(rows)


def test_answers_for_another_attempts_rows_are_refused(define):
    clicks = pa.table({"user": [1, 2], "at": minutes([0, 0]), "price": [7, 8]})
    simulated = Simulated(define(CLICKS, clicks=clicks), "latest", task_rows=1000)
    rows = pa.table({"user": [1, 2], "t": minutes([1, 1])})
    first, second = (simulated.run("start", order) for order in (rows, rows.take([1, 0])))
    answers = simulated.run("answer", simulated.run("route", first[:1]))
    assert simulated.run("finish", pa.concat_tables([answers, first[1:]])).num_rows == 2
    with pytest.raises(skewless.ComputeError, match="rows changed between two attempts"):
        simulated.run("finish", pa.concat_tables([answers, second[1:]]))


def test_a_days_total_counts_from_its_days_end(define):
    totals = pa.table({"user": [1] * 50, "at": minutes(range(0, 72_000, 1440)), "price": range(50)})
    project = define(CLICKS.replace('id = "id"', 'every = "1d"'), clicks=totals)
    noons = pa.table({"user": [1] * 50, "t": minutes(range(720, 72_000, 1440))})
    got = Simulated(project, "latest", task_rows=10).dataset(noons).sort_by("t")
    assert got["seen.price"].to_pylist() == [None, *range(49)]


def test_events_that_would_see_themselves_in_an_export_are_refused(define):
    times = minutes(range(90))
    clicks = pa.table({"user": [1] * 90, "at": times, "price": range(90)})
    rows = pa.table({"user": [1] * 90, "t": [at + timedelta(milliseconds=7) for at in times]})
    with pytest.raises(skewless.DefinitionError, match="an event would see itself"):
        Simulated(define(CLICKS, clicks=clicks), "latest", task_rows=10).dataset(rows)


def test_a_mask_hashes_its_columns_and_the_text_derived_from_them(define, tmp_path, monkeypatch):
    (tmp_path / "users.csv").write_text("user,age\n1,30\n2,40\n")
    rows = numbered(
        pa.table(
            {
                "user": [1, 2, None],
                "email": ["Ann@a.org", None, "Cy@c.org"],
                "friends": [[2, None], [], None],
            }
        )
    )
    project, mask = define(PEOPLE), ["user", "email", "friends"]
    monkeypatch.setenv("SKEWLESS_MASK_KEY", MASK_KEY)
    simulated = Simulated(project, "people", task_rows=1000, mask=mask)
    # An executor's own environment doesn't count.
    monkeypatch.setenv("SKEWLESS_MASK_KEY", MASK_KEY.upper())
    assert simulated.dataset(rows).sort_by("row").to_pydict() == {
        "user": [hashed(1), hashed(2), None],
        "email": [str(hashed("Ann@a.org")), None, str(hashed("Cy@c.org"))],
        "friends": [[hashed(2), None], [], None],
        "row": [0, 1, 2],
        "who.age": [30, 40, None],
        "address": [str(hashed("ann@a.org")), None, str(hashed("cy@c.org"))],
    }


@pytest.mark.filterwarnings("ignore:.*are not masked:skewless.SkewlessWarning")
def test_a_mask_with_the_projects_own_key_gives_one_machines_hashes(tmp_path, monkeypatch):
    monkeypatch.delenv("SKEWLESS_MASK_KEY", raising=False)
    shop, mask = Shop(tmp_path, seed=9, size=500), ["user", "region", "t", "seen.items"]
    pq.write_table(shop.rows, tmp_path / "rows.parquet")
    got = Simulated(shop.project, "shop", task_rows=20, mask=mask).dataset(shop.rows)
    assert_same(got, shop.project.dataset("shop", tmp_path / "rows.parquet", mask=mask))
    assert set(got["user"].drop_null().to_pylist()).isdisjoint(shop.rows["user"].to_pylist())
