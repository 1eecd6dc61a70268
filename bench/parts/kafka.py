"""`stream`, from librdkafka's mock cluster into the embedded store. The events are synthetic."""

import ctypes
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import confluent_kafka
import orjson
import polars as pl
from harness.processes import output, seconds, serve, serving, skewless
from harness.results import Report, Row, check_agreement
from harness.settings import DATA, ROUNDS
from harness.synthetic import Source

EVENTS = 500_000
# The mock keeps only 5 MB of each.
PARTITIONS = 16
CHECKED_KEYS = 1000
DEFINITIONS = """
kafka.brokers = "{brokers}"

[tables.clicks]
topic = {{ name = "clicks", backfill = true }}
keys.user = "int"
time = "at"
columns.f0 = "float"
windows.total = {{ sum = "f0", over = "400d" }}

[models.totals]
request = {{ user = "int", t = "timestamp" }}
time = "t"
lookups.clicks.table = "clicks"
features = ["clicks.total"]
"""


def run(report: Report) -> None:
    project, source = DATA / "kafka", Source()
    for keys in (1000, 100_000):
        users, times = source.keys("user", EVENTS, keys), source.times("at", EVENTS).sort()
        events, rates = pl.DataFrame([users, times, *source.floats(EVENTS, 1)]), []
        with mock_cluster() as brokers:
            produce(brokers, events)
            for _ in range(ROUNDS):
                shutil.rmtree(project, ignore_errors=True)
                project.mkdir(parents=True)
                (project / "skewless.toml").write_text(DEFINITIONS.format(brokers=brokers))
                output(skewless(project, "publish"))
                rates.append(EVENTS / seconds(skewless(project, "stream", "--until-caught-up")))
                check_totals(project, events)
        report.add(Row(f"stream, JSON, {keys:,} keys", "events/s", median(rates)))


@contextmanager
def mock_cluster() -> Iterator[str]:
    """Through the wheel's C library: Python can't set partitions, or the 3 s wait for a group."""
    libraries = Path(confluent_kafka.__file__).parents[1] / "confluent_kafka.libs"
    kafka = ctypes.CDLL(str(next(libraries.glob("librdkafka*"))))
    kafka.rd_kafka_new.restype = kafka.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
    kafka.rd_kafka_conf_new.restype = ctypes.c_void_p
    kafka.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    config, no_message = ctypes.c_void_p(kafka.rd_kafka_conf_new()), (None, ctypes.c_size_t(0))
    kafka.rd_kafka_conf_set(config, b"log_level", b"3", *no_message)
    owner = ctypes.c_void_p(kafka.rd_kafka_new(0, config, *no_message))
    cluster = ctypes.c_void_p(kafka.rd_kafka_mock_cluster_new(owner, 1))
    try:
        kafka.rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0)
        kafka.rd_kafka_mock_topic_create(cluster, b"clicks", PARTITIONS, 1)
        yield kafka.rd_kafka_mock_cluster_bootstraps(cluster).decode()
    finally:
        kafka.rd_kafka_mock_cluster_destroy(cluster)
        kafka.rd_kafka_destroy(owner)


def produce(brokers: str, events: pl.DataFrame) -> None:
    settings = {"queue.buffering.max.messages": EVENTS, "linger.ms": 500, "compression.type": "lz4"}
    producer = confluent_kafka.Producer({"bootstrap.servers": brokers, **settings})
    for user, line in zip(events["user"], events.write_ndjson().splitlines(), strict=True):
        producer.produce("clicks", line, partition=user % PARTITIONS)
    if producer.flush(60):
        raise RuntimeError("the mock cluster didn't take every event")


def check_totals(project: Path, events: pl.DataFrame) -> None:
    totals = events.group_by("user").agg(pl.col("f0").sum()).head(CHECKED_KEYS)
    body = {"context": {"t": "2025-01-01T00:00:00Z"}, "inputs": {"user": totals["user"].to_list()}}
    with serving(serve(project)) as server:
        rows = orjson.loads(server.ask(orjson.dumps(body), "/features/totals"))["features"]
    check_agreement("each key's total", [row["clicks.total"] for row in rows], totals["f0"])
