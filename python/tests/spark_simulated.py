"""A Spark job's stages, run without Spark: quick enough for many seeds, and it shows the split."""

import json
from collections import Counter

import pyarrow as pa
from skewless._native import SparkJob

TABLE_ROWS, QUESTIONS, MARKED_ROWS = 0, 1, 6
ORDER = [("to", "ascending"), ("kind", "ascending")]


class Simulated:
    """The stages in one process, with a sort in place of each shuffle."""

    def __init__(self, project, model, task_rows, mask=(), frames=None, order=0):
        """The last `order` columns of each of the `frames` order its rows."""
        self.frames, self.order = frames or {}, order
        origins = ({}, [], list(self.frames))
        self.job = SparkJob(SparkJob.pack(project._current(), (model, mask), origins, task_rows))
        self.routed = []

    def run(self, stage, rows, tasks=1, **settings):
        shares = (
            rows.take(pa.array(range(task, len(rows), tasks), pa.int64())) for task in range(tasks)
        )
        return self.run_shares(stage, shares, **settings)

    def run_shares(self, stage, shares, **settings):
        stage, results = json.dumps({"name": stage, **settings}), []
        for task, share in enumerate(shares):
            batches = iter(share.to_batches(max_chunksize=200))
            results += map(pa.table, self.job.run(stage, task, batches))
        nothing = pa.schema({"to": pa.int64(), "kind": pa.int8(), "body": pa.binary()})
        return (
            pa.concat_tables(results, promote_options="default")
            if results
            else nothing.empty_table()
        )

    def read(self, table):
        name, files, *_ = self.job.tables()[table]
        parts = [self.run("local_files", pa.table({"n": range(files)}), table=table)]
        if name in self.frames:
            parts.append(self.run("frame", self.frames[name], table=table, order=self.order))
        return pa.concat_tables(parts, promote_options="default")

    def settle(self, table, wave):
        *_, needs_settling, needs_splits = self.job.tables()[table]
        rows = self.read(table)
        if not needs_settling:
            return rows
        rows = (self.with_splits(rows) if needs_splits else rows).sort_by(ORDER)
        tasks = [to % 7 for to in rows["to"].to_pylist()]
        shares = (rows.filter(pa.array([it == n for it in tasks], pa.bool_())) for n in range(7))
        return self.run_shares("settle", shares, wave=wave)

    def with_splits(self, messages):
        splits = self.run("split", self.run("sample", messages))["body"].to_pylist()
        return messages.append_column("splits", pa.array(splits * len(messages), pa.binary()))

    def dataset(self, rows):
        work = self.run("start", rows, tasks=3)
        for number, wave in enumerate(self.job.waves()):
            parts = [self.run("resume", work) if number else work]
            parts += (self.settle(table, number) for table in wave)
            messages = self.with_splits(pa.concat_tables(parts, promote_options="default"))
            self.routed.append(self.run("route", messages, tasks=3).sort_by(ORDER))
            work = self.run("answer", self.routed[-1]).sort_by(ORDER)
        return self.run("finish", work)

    def largest_share(self, kind, messages=None):
        """Of the bytes of one kind, by default the first wave's, the most that one group got."""
        sizes = Counter()
        for message in (self.routed[0] if messages is None else messages).to_pylist():
            sizes[message["to"]] += len(message["body"]) * (message["kind"] == kind)
        return max(sizes.values()) / sizes.total()
