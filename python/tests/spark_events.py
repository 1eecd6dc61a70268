"""Projects whose events are repeated, revised and deleted, for the Spark tests."""

import random
from datetime import datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import skewless
from spark_cases import BUSY, START, numbered

PAYMENTS = """
[tables.payments]
source = "payments.parquet"
keys = { user = "int" }
time = "at"
id = "payment"
columns = { payment = "string", shop = "int", amount = "int", email = "string?" }
where = "amount > 0"
derive.half = "amount / 2"
windows.n = { count = "*", over = "36500d" }
windows.total = { sum = "amount", over = "36500d" }
windows.lately = { list = "amount", over = "3h", limit = 3 }

[tables.by_shop]
from = "payments"
keys = { shop = "int" }
where = "amount >= 10"
delay = "10m"
windows.total = { sum = "amount", over = "36500d" }
windows.lately = { sum = "half", over = "2h" }

[models.totals]
request = { user = "int", shop = "int", t = "timestamp" }
time = "t"
label = "label"
features = ["own.total", "here.total"]
lookups.own = { table = "payments" }
lookups.here = { table = "by_shop" }
lightgbm = { num_iterations = 5, min_data_in_leaf = 1 }

[models.latest]
request = { user = "int", shop = "int", t = "timestamp" }
time = "t"
features = ["own.amount", "own.at", "own.lately", "here.user", "here.lately", "usual.amount"]
lookups.own = { table = "payments" }
lookups.here = { table = "by_shop" }
lookups.usual = { table = "by_shop", on = { shop = "own.shop" } }

[models.shops]
request = { shop = "int", t = "timestamp" }
time = "t"
features = ["here.total", "here.half"]
lookups.here = { table = "by_shop" }
"""

SCHEMA = pa.schema(
    {
        "user": pa.int64(),
        "payment": pa.string(),
        "shop": pa.int64(),
        "amount": pa.int64(),
        "email": pa.string(),
        "at": pa.timestamp("us", "UTC"),
        "loaded": pa.timestamp("us", "UTC"),
    }
)

KINDS = {
    "id": PAYMENTS,
    "known": PAYMENTS.replace('time = "at"', 'time = "at"\nknown = "loaded"'),
    "no id": PAYMENTS.replace('id = "payment"\n', ""),
    "daily": PAYMENTS.replace('time = "at"', 'time = "at"\nevery = "1d"'),
}


def now():
    return datetime.now(timezone.utc)


def payment(user, name, shop, amount, minute=0, **more):
    at = START + timedelta(minutes=minute)
    return {"user": user, "payment": name, "shop": shop, "amount": amount, "at": at, **more}


def rows_of(payments):
    return pa.Table.from_pylist(payments, SCHEMA)


def open_with(folder, definitions, payments):
    pq.write_table(rows_of(payments), folder / "payments.parquet")
    (folder / "skewless.toml").write_text(definitions)
    return skewless.Project(folder)


def asked(times):
    """At each time, user 1 with shop 1, and then user 2 with shop 2."""
    keys = [1, 2] * len(times)
    return numbered(pa.table({"user": keys, "shop": keys, "t": [t for t in times for _ in "12"]}))


def totals(result):
    """For each time that was `asked`, the totals of users 1 and 2, and of shops 1 and 2."""
    result = result.sort_by("row")
    own, here = ([it or 0 for it in result[f"{of}.total"].to_pylist()] for of in ("own", "here"))
    return [own[at : at + 2] + here[at : at + 2] for at in range(0, len(own), 2)]


def worked_example(folder):
    """A project, the rows that ask after each step of its life, and their `totals`."""
    a, b, c = payment(1, "a", 1, 10), payment(1, "b", 1, 200, 1), payment(2, "c", 1, 3000, 2)
    rounded = {**c, "at": c["at"] + timedelta(microseconds=400)}
    project = open_with(folder, PAYMENTS, [a, b, c, a, rounded, {**b, "amount": 999}])
    project.publish()
    steps = [
        ([payment(2, "d", 2, 40_000, 3), a], [210, 43_000, 3210, 40_000]),
        # One moves to another shop, and one falls out of the view.
        ([{**b, "shop": 2}, {**a, "amount": 5}], [205, 43_000, 3000, 40_200]),
        # The table's own `where` leaves this revision out, but it ends the first.
        ([{**a, "amount": -1}], [200, 43_000, 3000, 40_200]),
        ([{"user": 2, "payment": "c", "_deleted": True}], [200, 40_000, 0, 40_200]),
        ([{"user": 1, "_deleted": True}], [0, 40_000, 0, 40_000]),
    ]
    times = [now()]
    for rows, _ in steps:
        project.push("payments", rows)
        times.append(now())
    return project, asked(times), [[210, 3000, 3210, 0], *(after for _, after in steps)]


class Workload:
    """Random pushes of every kind, between exports that repeat them. One user has most rows."""

    def __init__(self, folder, kind, seed, size=300):
        self.pick = pick = random.Random(seed)
        self.kind, self.seen = kind, []
        source = [self.row() for _ in range(size)]
        self.project = project = open_with(folder, KINDS[kind], source)
        project.publish()
        times = [self.time() + timedelta(minutes=7) for _ in range(size // 2)]
        for _ in range(14):
            rows = [self.row() for _ in range(size // 10)]
            how = pick.choice(["live"] * 3 + ["backfill", "correct", "delete", "delete", "export"])
            if how == "export":
                source += [self.exported(row) for row in pick.sample(self.seen, size // 4)]
                pq.write_table(rows_of(source), folder / "payments.parquet")
                project.publish()
            elif how == "delete":
                project.push("payments", [self.deletion(row) for row in rows[:4]])
            elif how == "correct" and kind != "no id":
                named = [row for row in rows if row["payment"]]
                project.push("payments", rows_of(named), correct=True)
            else:
                project.push("payments", rows_of(rows), backfill=how == "backfill")
            times += [now()] * 12
        # These aren't published, so each was pushed first.
        source += [self.exported(row) for row in pick.sample(self.seen, size // 4)]
        pq.write_table(rows_of(source), folder / "payments.parquet")
        self.source = rows_of(source)
        keys = {name: [self.key() for _ in times] for name in ("user", "shop")}
        self.rows = numbered(pa.table({**keys, "t": times}))

    def key(self):
        return self.pick.choice([BUSY] * 6 + [2, 3, 4, 5])

    def time(self):
        if self.kind == "daily":
            return START + timedelta(days=self.pick.randrange(40))
        micros = self.pick.choice([0, 0, self.pick.randrange(1_000_000)])
        return START + timedelta(minutes=20 * self.pick.randrange(100), microseconds=micros)

    def row(self):
        """A new event, or an earlier one as it was or with a change."""
        pick = self.pick
        changes = {
            "shop": pick.choice([None, *(self.key() for _ in range(9))]),
            "amount": pick.randrange(-5, 60),
            "email": pick.choice([None, "a@example.com", "b@example.com"]),
        }
        if self.seen and pick.random() < 0.5:
            row = pick.choice(self.seen) | dict(
                pick.sample(list(changes.items()), pick.randrange(3))
            )
        else:
            name = pick.choice([None, *(f"p{pick.randrange(80)}" for _ in range(5))])
            row = {"user": self.key(), "payment": name, "at": self.time(), **changes}
        row["loaded"] = row["at"] + timedelta(hours=pick.choice([0, 0, 1, 8]))
        self.seen.append(row)
        return row

    def deletion(self, row):
        is_whole = self.kind == "no id" or not row["payment"] or self.pick.random() < 0.1
        # The busy user is seldom cleared, so that it stays busy.
        user = row["user"] + (is_whole and self.pick.random() < 0.8)
        return {"user": user, "payment": None if is_whole else row["payment"], "_deleted": True}

    def exported(self, row):
        unit = self.pick.choice([1, 1000, 1_000_000])
        return row | {"at": row["at"] - timedelta(microseconds=row["at"].microsecond % unit)}
