"""Spark, with executors in processes of their own, gives one machine's bits."""

import os
import random
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest
import skewless
from deltalake import write_deltalake
from pyspark import SparkContext
from pyspark.errors import PythonException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from skewless.spark import Ordered, dataset, score
from spark_cases import (
    BUSY,
    CLICKS,
    MASK_KEY,
    PEOPLE,
    START,
    USERS,
    Shop,
    assert_same,
    hashed,
    minutes,
    numbered,
)
from spark_events import PAYMENTS, Workload, asked, now, totals, worked_example
from support import BIN

pytestmark = pytest.mark.filterwarnings("ignore:.*skipped.*null key:skewless.SkewlessWarning")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(scratch),
        "spark.task.maxFailures": "1",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.coalescePartitions.enabled": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "700",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        # Far from UTC, and with daylight saving time.
        "spark.sql.session.timeZone": "Pacific/Chatham",
        # A loaded machine is slow, not dead.
        "spark.network.timeout": "600s",
        "spark.python.authenticate.socketTimeout": "300s",
        # Short runs never earn back the optimising compiler.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    gateway = SparkContext._gateway
    yield session
    session.stop()
    gateway.shutdown()
    gateway.proc.stdin.close()
    gateway.proc.wait()
    SparkContext._gateway = SparkContext._jvm = None


def frame(spark, table, folder, partitions=3):
    """Through a file, as real rows come, and then in another order than they were written."""
    path = folder / f"frame-{len(os.listdir(folder))}.parquet"
    pq.write_table(table, path)
    return spark.read.parquet(str(path)).repartition(partitions)


def test_the_example_gives_one_machines_travel_features_and_scores(
    spark, travel, tmp_path, monkeypatch
):
    example = Path(__file__).parents[2] / "examples" / "spark.py"
    monkeypatch.setattr(sys, "argv", [str(example), str(travel.project.path), str(tmp_path)])
    runpy.run_path(str(example), run_name="__main__")

    path = travel.project.path / "data" / "bookings.csv"
    names = pyarrow.csv.read_csv(path).column_names
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    rows = pyarrow.csv.read_csv(path, convert_options=as_text)
    by = [(name, "ascending") for name in names]
    pq.write_table(rows, tmp_path / "rows.parquet")
    train = travel.project.dataset("travel", tmp_path / "rows.parquet")
    assert_same(pq.read_table(tmp_path / "train"), train, by)
    scored = rows.append_column("prediction", pa.array(travel.score(rows)))
    assert_same(pq.read_table(tmp_path / "scored"), scored, by)


def test_skewed_tables_of_every_origin_need_no_project_folder(spark, tmp_path):
    folder = tmp_path / "project"
    shop = Shop(folder, seed=100)
    shop.push()
    expected = shop.project.dataset("shop", shop.rows)
    levels = spark.read.parquet(shutil.copy(folder / "levels.parquet", str(tmp_path)))
    tables = {
        "events": shutil.copytree(folder / "events", tmp_path / "events").as_uri(),
        "prices": Ordered(frame(spark, numbered(shop.prices), tmp_path), "row"),
        "levels": Ordered(levels, "_metadata.file_path", "_metadata.row_index"),
        "makers": shutil.move(folder / "makers.parquet", folder / "moved.parquet"),
    }
    rows = frame(spark, shop.rows, tmp_path)
    got = dataset(shop.project, "shop", rows, tables=tables, task_rows=100)
    shutil.rmtree(folder)
    assert_same(got.toArrow(), expected)


def test_a_url_in_a_delta_table_is_refused_and_athenas_folder_is_read(spark, define, tmp_path):
    project = define("""
        [tables.t]
        source = "unused"
        keys = { id = "int" }
        columns = { total = "float" }
        [models.m]
        request = { id = "int" }
        lookups.t = { table = "t" }
        features = ["t.total"]
    """)
    lake = tmp_path / "the lake"
    write_deltalake(lake, pa.table({"id": [0], "total": [5.0], "day": [1]}), partition_by=["day"])
    for source in [f"file://{lake}", f"file://{lake}/day=1", f"file://{lake}/*/*.parquet", lake]:
        with pytest.raises(skewless.InputError, match="lake is a Delta Lake table"):
            dataset(project, "m", spark.range(1), tables={"t": source})

    (file,) = lake.glob("*/*.parquet")
    (tmp_path / "athena/_day=1").mkdir(parents=True)
    shutil.copy(file, tmp_path / "athena/_day=1/20240301_093015_00001_abcde_0f1e")
    for source in [f"file://{file}", f"file://{tmp_path}/athena"]:
        got = dataset(project, "m", spark.range(1), tables={"t": source})
        assert [tuple(row) for row in got.collect()] == [(0, 5.0)]


GRADES = """
[tables.scores]
keys = { user = "int" }
time = "at"
ttl = "1h"
columns = { score = "float" }
windows.best = { max = "score", over = "3h" }

[models.grade]
request = { user = "int", t = "timestamp" }
time = "t"
label = "grade"
features = ["seen.score", "seen.best"]
lookups.seen = { table = "scores" }
lightgbm = { num_iterations = 5 }

[models.clock]
request = { since = "timestamp", t = "timestamp" }
time = "t"
features = ["seconds"]
derive.seconds = "seconds_between(since, t)"
"""


def test_a_bundle_keeps_its_own_ttl_and_windows_and_scores_each_class(spark, define, tmp_path):
    pick = random.Random(7)
    times = [minutes(pick.sample(range(30_000), 600)) for _ in range(2)]
    values = [pick.random() for _ in range(600)]
    scores = pa.table({"user": [BUSY] * 600, "at": times[0], "score": values})
    rows = numbered(pa.table({"user": [BUSY] * 600, "t": times[1]}))
    project = define(GRADES, scores=scores)
    seen = project.dataset("grade", rows).select(["seen.score", "seen.best"]).to_pylist()
    grades = ["abc"[sum((value or 0) > 0.5 for value in row.values())] for row in seen]
    fitted = project.fit("grade", rows.append_column("grade", [grades]))
    for name, column in zip("abc", fitted.score(rows, raw=True).T, strict=True):
        rows = rows.append_column(f"prediction_{name}", pa.array(column))

    edited = define(GRADES.replace('"1h"', '"1s"').replace('"3h"', '"1s"'), scores=scores)
    given = frame(spark, rows.select(["user", "t", "row"]), tmp_path)
    assert_same(score(edited.model("grade"), given, raw=True, task_rows=30).toArrow(), rows)

    rekeyed = define(GRADES.replace('ttl = "1h"', 'delay = "1h"'), scores=scores)
    assert_same(score(rekeyed.model("grade"), given, raw=True).toArrow(), rows)


def test_events_and_views_give_the_versions_that_held_at_each_time(spark, tmp_path):
    project, rows, expected = worked_example(tmp_path)
    assert totals(dataset(project, "totals", frame(spark, rows, tmp_path)).toArrow()) == expected


@pytest.mark.filterwarnings("ignore::skewless.SkewlessWarning")
@pytest.mark.parametrize(
    ("kind", "model"), [("known", "latest"), ("no id", "totals"), ("daily", "shops")]
)
def test_a_random_workload_of_events_gives_one_machines_features(spark, tmp_path, kind, model):
    work = Workload(tmp_path, kind, seed=50)
    work.project.erase(email="a@example.com")
    tables = {"payments": Ordered(frame(spark, numbered(work.source), tmp_path), "row")}
    rows = frame(spark, work.rows, tmp_path)
    got = dataset(work.project, model, rows, tables=tables, task_rows=50)
    assert_same(got.toArrow(), work.project.dataset(model, work.rows))


@pytest.mark.filterwarnings("ignore::skewless.SkewlessWarning")
def test_a_bundle_reads_its_own_shapes_after_edits_and_renames(spark, define, tmp_path):
    work = Workload(tmp_path, "id", seed=51)
    rows = pa.concat_tables([work.rows.drop("row"), asked([now()]).drop("row")])
    labels = work.project.dataset("totals", rows)["here.total"].fill_null(0).cast(pa.float64())
    fitted = work.project.fit("totals", rows.append_column("label", labels))
    expected = numbered(rows).append_column("prediction", pa.array(fitted.score(rows)))
    assert len(set(expected["prediction"].to_pylist())) > 10

    edited = (
        PAYMENTS.replace("[tables.payments]", '[tables.sales]\nrenamed_from = "payments"')
        .replace('table = "payments"', 'table = "sales"')
        .replace('from = "payments"\nkeys', 'from = "sales"\nkeys')
        .replace("amount >= 10", "amount >= 40")
        .replace("amount", "cents")
        .replace('cents = "int"', 'cents = { type = "int", renamed_from = "amount" }')
    )
    tables = {"sales": Ordered(frame(spark, numbered(work.source), tmp_path), "row")}
    given = frame(spark, numbered(rows), tmp_path)
    assert_same(score(define(edited).model("totals"), given, tables=tables).toArrow(), expected)


def test_now_is_the_moment_of_the_call_for_every_task(spark, define, tmp_path):
    project = define(GRADES)
    # A line through time, so that a prediction is a reading of the clock.
    (tmp_path / "clock.txt").write_text(
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nmax_feature_idx=0\n"
        "objective=regression\nfeature_names=seconds\nfeature_infos=[0:1]\n\n"
        "Tree=0\nnum_leaves=1\nnum_cat=0\nleaf_value=0\nis_linear=1\nleaf_const=0\n"
        "num_features=1\nleaf_features=0\nleaf_coeff=1\nshrinkage=1\n\nend of trees\n"
    )
    clock = project.fit(
        "clock", pa.table({"since": [START], "t": [START]}), booster=tmp_path / "clock.txt"
    )
    before = datetime.now(timezone.utc).timestamp()
    rows = spark.range(0, 2000, numPartitions=4).withColumn("since", F.timestamp_seconds(F.lit(0)))
    with pytest.warns(skewless.SkewlessWarning, match="scored as of now"):
        scored = score(clock, rows)
    after = datetime.now(timezone.utc).timestamp()
    (reading,) = set(scored.toArrow()["prediction"].to_pylist())
    assert before - 1e-5 <= reading <= after + 1e-5


def test_equal_rows_stay_apart_and_other_columns_pass_untouched(spark, define):
    clicks = spark.sql("""select * from values
        (1, '2024-03-01 00:00:00', 7), (1, '2024-03-01T00:30:00Z', 8), (null, '2024-03-01 00:00', 9)
        as clicks(user, `at`, price)""")
    rows = spark.range(0, 1500, numPartitions=2).selectExpr(
        "if(id % 3 = 0, null, 1) as USER",
        "timestamp_ntz'2024-03-01 00:10:00' as t",
        "named_struct('a', array(1.5, null), 'b', timestamp'1500-01-01 00:00:00Z') as `a.b`",
        "map('k', date'2024-03-01') as twice",
        "double('nan') as twice",
    )
    got = dataset(define(CLICKS), "latest", rows, tables={"clicks": clicks})
    assert got.columns == ["user", "t", "a.b", "twice", "twice", "seen.price", "seen.count"]
    assert [field.dataType for field in got.schema][:5] == [field.dataType for field in rows.schema]

    def as_text(frame):
        frame = frame.toDF(*"abcdefg"[: len(frame.columns)])
        return Counter(
            map(tuple, frame.select([F.col(c).cast("string") for c in frame.columns]).collect())
        )

    features = {"1": ("7", "1"), None: (None, "0")}
    assert as_text(got) == {row + features[row[0]]: count for row, count in as_text(rows).items()}


def test_a_mask_gives_one_machines_hashes_and_types(spark, define, tmp_path, monkeypatch):
    # The executors were started without it.
    monkeypatch.setenv("SKEWLESS_MASK_KEY", MASK_KEY)
    (tmp_path / "users.csv").write_text("user,age\n1,30\n2,40\n")
    rows = pa.table(
        {
            "user": pa.array([1, 2], pa.int32()),
            "email": ["Ann@a.org", None],
            "seen": minutes([0, 1]),
            "places": [[1.5], [2.5, None]],
        }
    )
    project, given = define(PEOPLE), frame(spark, numbered(rows), tmp_path)
    got = dataset(project, "people", given, mask=rows.column_names)
    assert got.dtypes == [
        ("user", "bigint"),
        ("email", "string"),
        ("seen", "string"),
        ("places", "array<string>"),
        ("row", "bigint"),
        ("who.age", "bigint"),
        ("address", "string"),
    ]
    got = got.toArrow().sort_by("row")
    assert got["user"].to_pylist() == [hashed(1), hashed(2)]
    assert got["seen"].to_pylist() == [str(hashed(f"2024-03-01T00:0{at}:00Z")) for at in (0, 1)]
    assert got["address"].to_pylist() == [str(hashed("ann@a.org")), None]
    pq.write_table(numbered(rows), tmp_path / "rows.parquet")
    assert_same(got, project.dataset("people", tmp_path / "rows.parquet", mask=rows.column_names))
    with pytest.raises(skewless.NotFoundError, match="no column `emial` to mask"):
        dataset(project, "people", given, mask="emial")


def test_the_fraud_projects_structs_and_outcomes_give_one_machines_rows(spark, tmp_path):
    folder = tmp_path / "fraud"
    subprocess.run([BIN / "skewless", "init", folder, "--template=fraud"], check=True)
    project = skewless.Project(folder)
    rows = numbered(pyarrow.json.read_json(folder / "data" / "payments.jsonl")[::40])
    pq.write_table(rows, tmp_path / "rows.parquet")
    expected = project.dataset("fraud", tmp_path / "rows.parquet")
    assert set(expected["is_fraud"].to_pylist()) == {True, False, None}
    assert_same(dataset(project, "fraud", frame(spark, rows, tmp_path)).toArrow(), expected)


def test_empty_input_and_empty_tables_give_a_result(spark, define):
    rows = spark.sql("select 1 as user, timestamp'2024-03-01 00:00:00Z' as t")
    project = define(CLICKS)
    assert dataset(project, "latest", rows).drop("t").collect() == [(1, None, 0)]
    assert dataset(project, "latest", rows.limit(0)).collect() == []


@pytest.fixture
def tied(spark):
    """A row that asks about two clicks of one instant, and those clicks, given their ids."""
    rows = spark.sql("select 1 as user, timestamp'2024-03-01 00:10:00Z' as t")

    def clicks(*ids):
        return spark.sql(f"""select 1 as user, timestamp'2024-03-01 00:00:00Z' as `at`, *
            from values ('{ids[0]}', 7, 'ab'), ('{ids[1]}', 8, 'a') as clicks(id, price, file)""")

    return rows, clicks


def test_a_frames_tie_is_broken_by_its_order_or_else_must_not_matter(define, tied):
    rows, clicks = tied
    project = define(CLICKS)
    ordered = dataset(project, "latest", rows, tables={"clicks": Ordered(clicks("a", "b"), "file")})
    assert ordered.drop("t").collect() == [(1, 7, 2)]
    summed = dataset(project, "total", rows, tables={"clicks": clicks("a", "b")})
    assert summed.drop("t").collect() == [(1, 15)]


@pytest.mark.parametrize(
    ("model", "ids", "message"),
    [
        ("latest", "ab", "two rows for `user` = 1 at 2024-03-01T00:00:00Z differ in `price`"),
        ("total", "aa", "two rows with the same id for `user` = 1 at .* differ in `price`"),
    ],
)
def test_a_frames_tie_that_matters_is_refused(define, tied, model, ids, message):
    rows, clicks = tied
    with pytest.raises(PythonException, match=f"InputError: table `clicks`: {message}"):
        dataset(define(CLICKS), model, rows, tables={"clicks": clicks(*ids)}).collect()


@pytest.mark.parametrize(
    ("users", "user", "message"),
    [
        ("1,30\n2,40\n2,40", "1", "table `users`: the key `user` = 2 is repeated"),
        ("1,30\n2,old", "1", r"row 2: table `users`, copied from .*users.csv: column `age`: `old`"),
        ("1,30", "1.5", "row 1: partition 0: column `user`: `1.5` is not an int"),
    ],
)
def test_bad_rows_fail_the_job_with_their_cause(spark, define, tmp_path, users, user, message):
    (tmp_path / "users.csv").write_text(f"user,age\n{users}\n")
    with pytest.raises(PythonException, match=f"InputError: .*{message}"):
        dataset(define(USERS), "age", spark.sql(f"select {user} as user")).collect()


def test_no_row_is_computed_until_the_result_is_used(spark, define):
    mined = (
        spark.range(1).selectExpr("cast(raise_error('computed') as long) as user").repartition(2)
    )
    got = dataset(define(USERS), "age", mined, tables={"users": mined.withColumn("age", F.lit(30))})
    with pytest.raises(Exception, match=r"USER_RAISED_EXCEPTION\] computed"):
        got.collect()


def test_mistakes_in_the_call_are_raised_at_once(spark, define):
    project, rows = define(USERS), spark.sql("select 1 as user")
    users = {"users": rows.withColumn("age", F.lit(30))}
    with pytest.raises(skewless.FileError, match=r"table `users`: can't read .*users\.csv"):
        dataset(project, "age", rows)
    with pytest.raises(skewless.InputError, match="there is no column `user`"):
        dataset(project, "age", spark.range(1), tables=users)
    with pytest.raises(skewless.InputError, match="table `users`: there is no column `age`"):
        dataset(project, "age", rows, tables={"users": rows})
    with pytest.raises(skewless.NotFoundError, match="did you mean `users`"):
        dataset(project, "age", rows, tables={"user": rows})
    with pytest.raises(skewless.InputError, match="not a path or a Spark DataFrame"):
        dataset(project, "age", rows, tables={"users": pa.table({"user": [1]})})
    with pytest.raises(skewless.InputError, match="not a fitted model"):
        score("age", rows)
