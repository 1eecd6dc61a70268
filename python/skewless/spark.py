"""`dataset` and `score` on Spark. Spark shuffles, and its executors run the library's own stages.

crates/spark/src/lib.rs says what each stage does, and in which order they run.
"""

from __future__ import annotations

import functools
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias
from urllib.parse import unquote

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark import Broadcast, TaskContext
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from skewless._errors import InputError
from skewless._frames import CsvFile, PathLike
from skewless._model import Model
from skewless._native import SparkJob
from skewless._project import Project

__all__ = ["Ordered", "dataset", "score"]

_MESSAGES = "to long, kind byte, body binary"
_TYPES = {
    "bool": "boolean",
    "int": "long",
    "float": "double",
    "string": "string",
    "timestamp": "timestamp_ltz",
    "int[]": "array<long>",
    "float[]": "array<double>",
    "string[]": "array<string>",
}


class Ordered:
    """A table's rows, with the columns that say in which order they were written.

    The order breaks ties among rows of one key and time. Without one, a tie that matters is an
    error.
    """

    def __init__(self, frame: DataFrame, *by: str | Column) -> None:
        self.frame = frame
        self.by = by


Table: TypeAlias = "PathLike | DataFrame | Ordered"


def dataset(
    project: Project | PathLike,
    model: str,
    rows: DataFrame,
    *,
    mask: Sequence[str] = (),
    tables: Mapping[str, Table] | None = None,
    task_rows: int = SparkJob.TASK_ROWS,
) -> DataFrame:
    """The rows with their features added, each as of its own time, in no particular order.

    The `mask` columns hold a keyed hash in place of each value, as on one machine. The key is the
    driver's, and is sent to the executors with the job.

    `tables` gives a path, a URL or a DataFrame in place of some tables' sources. Their pushed rows
    are read too. `task_rows` is about how many rows of a table a task holds at once.
    """
    project = project if isinstance(project, Project) else Project(project)
    masked = [mask] if isinstance(mask, str) else list(mask)
    return _Query(project, (model, masked), rows, tables or {}, task_rows).result()


def score(
    model: Model,
    rows: DataFrame,
    *,
    raw: bool = False,
    tables: Mapping[str, Table] | None = None,
    task_rows: int = SparkJob.TASK_ROWS,
) -> DataFrame:
    """The rows with `prediction` added, or `prediction_CLASS` for each of several classes.

    Without the model's time column, every row is as of this call. `raw` skips the objective's
    link, and the rest is as in `dataset`.
    """
    if not isinstance(model, Model):
        raise InputError(
            f"a `{type(model).__name__}` is not a fitted model\n"
            "hint: give project.model(NAME), or skewless.load(PATH, project)"
        )
    return _Query(model.project, (model._native, raw), rows, tables or {}, task_rows).result()


class _Query:
    """Builds the plan. Nothing runs until the result is used."""

    def __init__(
        self,
        project: Project,
        wanted: Any,
        rows: DataFrame,
        tables: Mapping[str, Table],
        task_rows: int,
    ) -> None:
        if not isinstance(rows, DataFrame):
            raise InputError(f"the rows are a `{type(rows).__name__}`, not a Spark DataFrame")
        self.project, self.rows, self.spark = project._current(), rows, rows.sparkSession
        self.frames: dict[str, Ordered] = {}
        self.urls: dict[str, str] = {}
        local: dict[str, str] = {}
        for name, table in tables.items():
            if isinstance(table, CsvFile):
                raise InputError(
                    f"table `{name}` is read here with the `csv` of its definition\n"
                    "hint: give a plain path, or give the CsvFile to Project(tables=...)"
                )
            if isinstance(table, str | os.PathLike):
                path = os.fspath(table)
                (self.urls if "://" in path else local)[name] = path
                continue
            self.frames[name] = table if isinstance(table, Ordered) else Ordered(table)
            if not isinstance(frame := self.frames[name].frame, DataFrame):
                kind = type(frame).__name__
                raise InputError(f"table `{name}` is a `{kind}`, not a path or a Spark DataFrame")
        origins = (local, list(self.urls), list(self.frames))
        packed = SparkJob.pack(self.project, wanted, origins, task_rows)
        self.job = SparkJob(packed)
        self.rows = _members(rows, self.job.input_columns(_empty(rows)))
        self.shipped = self.spark.sparkContext.broadcast(packed)

    def result(self) -> DataFrame:
        columns = self.job.result_columns(self.project, _empty(self.rows))
        tables = [self.read(index, *table[:2]) for index, table in enumerate(self.job.tables())]
        rows = _by_position(self.rows)
        work = self.run(rows, "start", self.rows.columns)
        for number, wave in enumerate(self.job.waves()):
            if number > 0:
                work = self.run(work, "resume")
            read = (self.settle(table, tables[table], number) for table in sorted(wave))
            work = self.answer([work, *itertools.chain(*read)])
        typed = [
            F.lit(None).cast(_TYPES[source]) if isinstance(source, str) else rows[source]
            for _, source in columns
        ]
        result = self.run(work, "finish", like=_by_position(rows.select(typed)))
        return result.toDF(*(name for name, _ in columns))

    def answer(self, parts: Iterable[DataFrame]) -> DataFrame:
        """Brings a wave's questions to the tables' rows, and the answers back to their blocks."""
        messages = functools.reduce(DataFrame.union, parts)
        routed = self.run(self.with_splits(messages, messages), "route")
        return _shuffle(self.run(_shuffle(routed), "answer"))

    def with_splits(self, messages: DataFrame, sampled: DataFrame) -> DataFrame:
        splits = self.run(self.run(sampled, "sample").repartition(1), "split")
        splits = F.broadcast(splits.select(F.col("body").alias("splits")))
        return messages.join(splits, F.lit(True), "left")

    def read(self, index: int, name: str, local_files: int) -> list[DataFrame]:
        parts = []
        if name in self.frames:
            parts.append(self.frame(index, self.frames[name]))
        if name in self.urls:
            parts.append(self.run(self.fetch(name), "fetched_files", table=index))
        if local_files:
            tasks = min(local_files, 4 * self.spark.sparkContext.defaultParallelism)
            numbers = self.spark.range(0, local_files, numPartitions=tasks)
            parts.append(self.run(numbers, "local_files", table=index))
        return parts

    def settle(self, table: int, parts: list[DataFrame], wave: int) -> list[DataFrame]:
        """The rows that a wave reads of a table and its views."""
        *_, needs_settling, needs_splits = self.job.tables()[table]
        if not (parts and needs_settling):
            return parts
        rows = functools.reduce(DataFrame.union, parts)
        if not needs_splits:
            return [self.run(_shuffle(rows), "settle", wave=wave)]
        # The order is made last, since a join need not keep it.
        beside = self.with_splits(rows.repartition("to"), rows).sortWithinPartitions("to")
        return [self.run(beside, "settle", wave=wave)]

    def frame(self, index: int, table: Ordered) -> DataFrame:
        """Only the columns that are read leave Spark, so that its sources can skip the rest."""
        order = [f"(order {number + 1})" for number in range(len(table.by))]
        names = table.frame.columns + order
        read = sorted(self.job.columns_read(index, _empty(table.frame)))
        read += range(len(table.frame.columns), len(names))
        frame = _by_position(table.frame.select("*", *table.by))
        frame = frame.select(*(frame.columns[position] for position in read))
        names = [names[position] for position in read]
        return self.run(frame, "frame", names, table=index, order=len(order))

    def fetch(self, table: str) -> DataFrame:
        """A URL's files, whole, each with its place in path order."""
        reader = self.spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        files = reader.load(self.urls[table])
        paths = sorted(files.inputFiles(), key=lambda path: unquote(path).split("/"))
        if not paths:
            raise InputError(f"table `{table}`: there are no files at {self.urls[table]}")
        if not self.is_file(self.urls[table]):
            SparkJob.check_files(paths, functools.partial(self.names_in, paths[0]))
        listing = self.spark.createDataFrame(list(enumerate(paths)), "number long, url string")
        places = F.broadcast(listing)
        # The listing says `file:///a` where the rows say `file:/a`.
        url = F.regexp_replace("url", "^([^:]+):/+", "$1:/")
        files = files.select(F.col("_metadata.file_path").alias("url"), "path", "content")
        files = files.withColumn("url", url).join(places.withColumn("url", url), "url", "left")
        return files.select("number", F.col("path").cast("binary"), "content")

    def located(self, url: str) -> tuple[Any, Any]:
        """Hadoop's file system for a URL, which has Spark's own credentials, and its path there."""
        context: Any = self.spark.sparkContext
        path = context._jvm.org.apache.hadoop.fs.Path(url)
        return path.getFileSystem(context._jsc.hadoopConfiguration()), path

    def is_file(self, url: str) -> bool:
        system, path = self.located(url)
        return bool(system.isFile(path))

    def names_in(self, first_file: str, folder: str) -> list[str]:
        """The name of each file in a folder that may be a table's log, and may not exist."""
        root = folder.rpartition("/")[0]
        # Each folder costs requests, so one partition stands for its thousands of siblings.
        if "=" in root.rpartition("/")[2] and not first_file.startswith(f"{root}/"):
            return []
        system, path = self.located(unquote(folder))
        try:
            found = system.listStatus(path) if system.exists(path) else []
        except Py4JJavaError as error:
            # Credentials that reach only the source can't see what is above it.
            if re.search("AccessDenied|AccessControl", error.java_exception.getClass().getName()):
                return []
            raise
        return [status.getPath().getName() for status in found]

    def run(
        self,
        frame: DataFrame,
        stage: str,
        names: Sequence[str] | None = None,
        like: DataFrame | None = None,
        **settings: int,
    ) -> DataFrame:
        """Runs a stage on columns of these `names`. It gives messages, or rows `like` a frame's."""
        spelt = json.dumps({"name": stage, **settings})
        schema = None if like is None else _empty(like).schema
        task = functools.partial(_task, self.shipped, spelt, names, schema)
        return frame.mapInArrow(task, _MESSAGES if like is None else like.schema)


def _shuffle(messages: DataFrame) -> DataFrame:
    return messages.repartition("to").sortWithinPartitions("to", "kind")


def _members(frame: DataFrame, wanted: list[tuple[str, list[int]]]) -> DataFrame:
    """A frame's columns and the members of its structs, each by its places on the way there."""
    frame, columns = _by_position(frame), []
    for _, (first, *places) in wanted:
        column = frame[first]
        ty: Any = frame.schema[first].dataType
        for place in places:
            column, ty = column.getField(ty[place].name), ty[place].dataType
        columns.append(column)
    return frame.select(columns).toDF(*(name for name, _ in wanted))


def _by_position(frame: DataFrame) -> DataFrame:
    """`mapInArrow` fails on a column whose name is repeated, or holds a dot."""
    return frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))


def _empty(frame: DataFrame) -> pa.Table:
    """A frame's columns as Arrow has them. Spark computes none of its rows for this."""
    return _by_position(frame).limit(0).toArrow().rename_columns(frame.columns)


def _task(
    shipped: Broadcast[bytes],
    stage: str,
    names: Sequence[str] | None,
    schema: pa.Schema | None,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Runs on an executor."""
    context = TaskContext.get()
    assert context is not None
    named = (batch if names is None else batch.rename_columns(names) for batch in batches)
    for frame in _unpacked(shipped).run(stage, context.partitionId(), named):
        for batch in pa.RecordBatchReader.from_stream(frame):
            yield batch if schema is None else pa.record_batch(batch.columns, schema=schema)


@functools.lru_cache(maxsize=2)
def _unpacked(shipped: Broadcast[bytes]) -> SparkJob:
    """A worker keeps a broadcast from task to task, so it compiles a job once."""
    return SparkJob(shipped.value)
