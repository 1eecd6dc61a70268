"""Repeats, revisions, deletions, views, renames and erasures, through a Spark job's stages."""

from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import skewless
from spark_cases import BUSY, START, assert_same, minutes
from spark_events import (
    KINDS,
    PAYMENTS,
    Workload,
    asked,
    now,
    open_with,
    payment,
    rows_of,
    totals,
    worked_example,
)
from spark_simulated import MARKED_ROWS, Simulated

pytestmark = pytest.mark.filterwarnings("ignore:.*skipped.*null key:skewless.SkewlessWarning")


def both_ways(project, rows):
    got = Simulated(project, "totals", task_rows=1000).dataset(rows)
    assert_same(got, project.dataset("totals", rows))
    return totals(got)


def test_each_time_sees_the_versions_that_held_then(tmp_path):
    project, rows, expected = worked_example(tmp_path)
    assert both_ways(project, rows) == expected


@pytest.mark.filterwarnings("ignore::skewless.SkewlessWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_any_workload_and_split_gives_one_machines_features(tmp_path, kind, seed):
    work = Workload(tmp_path, kind, seed)
    if seed == 1:
        work.project.erase(email="a@example.com", user=3)
    for model in ["totals", "latest", "shops"]:
        simulated = Simulated(work.project, model, task_rows=[3, 40, 100_000][seed])
        assert_same(simulated.dataset(work.rows), work.project.dataset(model, work.rows))


def test_a_correction_and_its_deletion_hold_for_all_times(tmp_path):
    a, b = payment(1, "a", 1, 10, 1), payment(2, "b", 2, 200, 2)
    project = open_with(tmp_path, PAYMENTS, [a, b])
    project.publish()
    project.push("payments", [{**a, "shop": 2, "amount": 30}], correct=True)
    deletion = pa.table({"user": [2], "payment": ["b"], "_deleted": [True]})
    project.push("payments", deletion, correct=True)
    assert both_ways(project, asked(minutes([60]))) == [[30, 0, 0, 30]]


def test_without_an_id_an_export_twins_live_pushes_one_for_one(tmp_path):
    pushed = payment(1, "a", 1, 10, 0.01, email="a@example.com")
    project = open_with(tmp_path, KINDS["no id"], [])
    project.publish()
    project.push("payments", [pushed, pushed])
    exported = {**pushed, "at": START}
    # The model doesn't read the column that makes the last one another event.
    rows = [exported, exported, exported, {**exported, "email": "b@example.com"}]
    pq.write_table(rows_of(rows), tmp_path / "payments.parquet")
    assert both_ways(project, asked([*minutes([60]), now()])) == [[20, 0, 20, 0], [40, 0, 40, 0]]


def test_a_days_total_is_revised_from_its_days_end_and_so_is_its_view(tmp_path):
    days = [payment(1, "a", 1, 10 * 10**day, 1440 * day) for day in range(3)]
    project = open_with(tmp_path, KINDS["daily"], days)
    noons = asked(minutes([720, 2160, 3600]))
    assert both_ways(project, noons) == [[0] * 4, [10, 0, 10, 0], [110, 0, 110, 0]]


@pytest.mark.parametrize("has_id", [True, False])
def test_a_sources_rows_with_an_erased_value_are_left_out(tmp_path, has_id):
    rows = [
        payment(1, "a", 1, 10, email="a@example.com"),
        payment(1, "b", 1, 200, email="b@example.com"),
        payment(2, "c", 1, 3000),
    ]
    project = open_with(tmp_path, KINDS["id" if has_id else "no id"], rows)
    project.erase(email="a@example.com", user=2)
    assert both_ways(project, asked(minutes([60]))) == [[200, 0, 200, 0]]


def test_an_erased_row_leaves_the_order_of_a_plain_frame_as_it_was(tmp_path):
    alone = KINDS["no id"].replace('"own.total", "here.total"', '"own.amount"')
    emails = ["a@example.com", None, None, None, "a@example.com"]
    tied = [
        payment(1, "a", 1, n, 1, email=it) for n, it in zip([1, -2, 3, 4, 5], emails, strict=True)
    ]
    project = open_with(tmp_path, alone, [])
    project.erase(email="a@example.com")
    frames = {"payments": rows_of(tied).append_column("offset", [[0, 1, 3, 2, 4]])}
    simulated = Simulated(project, "totals", task_rows=1000, frames=frames, order=1)
    got = simulated.dataset(asked(minutes([60]))).sort_by("row")
    assert got["own.amount"].to_pylist() == [3, None]


def test_pushed_rows_follow_a_renamed_table_and_column(tmp_path, define):
    project = open_with(tmp_path, PAYMENTS, [payment(1, "a", 1, 10, 1)])
    project.publish()
    project.push("payments", [payment(2, "b", 1, 200)])
    renamed = (
        PAYMENTS.replace("[tables.payments]", '[tables.sales]\nrenamed_from = "payments"')
        .replace('table = "payments"', 'table = "sales"')
        .replace('from = "payments"\nkeys', 'from = "sales"\nkeys')
        .replace("amount", "cents")
        .replace('cents = "int"', 'cents = { type = "int", renamed_from = "amount" }')
    )
    assert both_ways(define(renamed), asked([now()])) == [[10, 200, 210, 0]]


def test_a_busy_keys_events_are_settled_in_many_groups(tmp_path):
    rows = [payment(BUSY, f"p{number}", 1, 10, number) for number in range(5000)]
    project = open_with(tmp_path, PAYMENTS, rows + rows)
    simulated = Simulated(project, "totals", task_rows=1000)
    late = START + timedelta(days=30)
    assert totals(simulated.dataset(asked([late]))) == [[50_000, 0, 50_000, 0]]
    assert simulated.largest_share(MARKED_ROWS, simulated.read(0)) < 0.05


def test_a_table_that_cannot_repeat_takes_no_further_shuffle(tmp_path):
    alone = KINDS["no id"].replace('"own.total", "here.total"', '"own.total"')
    project = open_with(tmp_path, alone, [payment(1, "a", 1, 10)])
    assert Simulated(project, "totals", task_rows=1000).job.tables() == [
        ("payments", 1, False, False)
    ]


def test_rows_cannot_stand_in_for_a_view(tmp_path):
    project = open_with(tmp_path, PAYMENTS, [])
    with pytest.raises(skewless.InputError, match=r"(?s)is a view.*as `payments`"):
        Simulated(project, "totals", task_rows=1000, frames={"by_shop": pa.table({})})


def test_a_frames_versions_need_no_order_if_known_tells_them_apart(tmp_path):
    first = payment(1, "a", 1, 10, loaded=START)
    second = {**first, "amount": 20, "loaded": START + timedelta(hours=2)}
    project, rows = open_with(tmp_path, KINDS["known"], []), asked(minutes([60, 180]))

    def with_frame(*payments):
        frames = {"payments": rows_of(list(payments))}
        return totals(Simulated(project, "totals", task_rows=1000, frames=frames).dataset(rows))

    assert with_frame(second, first, second) == [[10, 0, 10, 0], [20, 0, 20, 0]]
    with pytest.raises(skewless.InputError, match=r"same id .* differ in `amount`"):
        with_frame(first, {**first, "amount": 20})
    with pytest.raises(skewless.InputError, match=r"same id .* differ in `at`"):
        with_frame(first, {**first, "at": START + timedelta(microseconds=400)})


def test_a_row_that_reaches_past_retain_is_refused(tmp_path):
    retained = PAYMENTS.replace("36500d", "2d").replace("where =", 'retain = "10d"\nwhere =', 1)
    lately = now() - timedelta(days=8)
    project = open_with(tmp_path, retained, [payment(1, "a", 1, 10) | {"at": lately}])
    assert both_ways(project, asked([lately + timedelta(hours=1)])) == [[10, 0, 10, 0]]
    with pytest.raises(skewless.ComputeError, match="past its `retain`"):
        Simulated(project, "totals", task_rows=1000).dataset(asked([lately - timedelta(hours=1)]))
