"""The projects and synthetic data that the Spark tests share."""

import hmac
import random
from datetime import datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import skewless

START = datetime(2024, 3, 1, tzinfo=timezone.utc)
BUSY = 1


def bits(value):
    if isinstance(value, list):
        return [bits(item) for item in value]
    return value.hex() if isinstance(value, float) else value


def assert_same(got, expected, by="row"):
    assert got.column_names == expected.column_names
    got, expected = got.sort_by(by), expected.sort_by(by)
    for name in expected.column_names:
        assert bits(got[name].to_pylist()) == bits(expected[name].to_pylist()), name


def numbered(table):
    return table.append_column("row", pa.array(range(len(table))))


SHOP = """
[tables.events]
source = "events"
keys = { user = "int" }
time = "at"
id = "event"
columns = { event = "string", item = "int", price = "float" }
where = "price is null or price > -50"
derive.size = "ln(abs(price) + 1)"
windows.count = { count = "*", over = "3h" }
windows.sum = { sum = "price", over = "5h", offset = "2h" }
windows.spread = { stddev = "size", over = "4h" }
windows.median = { quantile = "price", q = 0.5, over = "2h" }
windows.kinds = { distinct = "item", over = "2h" }
windows.last = { last = "price", over = "1h" }
windows.cheap = { avg = "price * 2", where = "price between -9 and 9", rows = 30 }
windows.recent = { sum = "size", half_life = "20m" }
windows.usual = { mode = "item", over = ["1h", "all"] }
windows.first = { first = "price", over = "1mo" }
windows.items = { list = "item", over = "2h", limit = 4 }

[tables.prices]
source = "prices.parquet"
keys = { item = "int" }
time = "at"
known = "loaded"
ttl = "9h"
columns = { price = "float" }

[tables.levels]
source = "levels.parquet"
keys = { user = "int", region = "string" }
time = "at"
known = "loaded"
columns = { level = "int" }

[tables.items]
source = "items.csv"
keys = { item = "int" }
columns = { maker = "string", shape = "float[]" }

[tables.makers]
source = "makers.parquet"
keys = { maker = "string" }
columns = { rating = "float" }

[models.shop]
request = { user = "int", region = "string", t = "timestamp" }
time = "t"
features = [
    "seen.count", "seen.sum", "seen.spread", "seen.median", "seen.kinds", "seen.last", "seen.items",
    "seen.at", "seen.size", "level.level", "offer.price", "offers.price", "basket.shape",
    "maker.rating", "seen.cheap", "seen.recent", "seen.usual_1h", "seen.usual_all", "seen.first",
]
lookups.seen = { table = "events" }
lookups.level = { table = "levels", on = { region = "area" } }
lookups.offer = { table = "prices", on = { item = "seen.item" } }
lookups.offers = { table = "prices", on = { item = "seen.items" }, reduce = "avg" }
lookups.basket = { table = "items", on = { item = "seen.items" }, reduce = "avg" }
lookups.item = { table = "items", on = { item = "seen.item" } }
lookups.maker = { table = "makers", on = { maker = "made_by" } }
derive.area = "lower(region)"
derive.made_by = "trim(item.maker)"
"""


class Shop:
    """Random tables in which one key has most rows, and times tie often and arrive late."""

    def __init__(self, folder, seed, size=3000):
        self.random = pick = random.Random(seed)
        self.events = self.table(
            size,
            user=self.key,
            at=self.time,
            event=lambda: pick.choice([None, "a", "b", "c"]),
            item=self.key,
            price=lambda: pick.choice([None, -0.0, pick.uniform(-60, 60), pick.gauss(0, 1e9)]),
        )
        self.prices = self.late(self.table(size, item=self.key, at=self.time, price=pick.random))
        regions = {"region": lambda: pick.choice(["north"] * 8 + ["south", None])}
        levels = self.table(size // 3, user=self.key, **regions, at=self.time, level=self.key)
        regions = {"region": lambda: pick.choice(["NORTH"] * 8 + ["South", "", None])}
        rows = self.table(size, user=self.key, **regions, t=self.time)
        after_pushes = self.table(20, user=self.key, **regions, t=lambda: START.replace(year=2200))
        self.rows = numbered(pa.concat_tables([rows, after_pushes, rows[:50]]))

        (folder / "events" / "a").mkdir(parents=True)
        # In path order, a folder's files come before a name that only starts like the folder's.
        pq.write_table(self.events[: size // 2], folder / "events" / "a" / "part 1.parquet")
        pq.write_table(self.events[size // 2 :], folder / "events" / "a-b.parquet")
        pq.write_table(self.prices, folder / "prices.parquet")
        pq.write_table(self.late(levels), folder / "levels.parquet")
        items = (f'{item}, m{item % 5},"[{pick.random()},{item}]"\n' for item in range(25))
        (folder / "items.csv").write_text("item,maker,shape\n" + "".join(items))
        makers = pa.table({"maker": ["m0", "m1", "m2"], "rating": [0.1, 0.2, None]})
        pq.write_table(makers, folder / "makers.parquet")
        (folder / "skewless.toml").write_text(SHOP)
        self.project = skewless.Project(folder)

    def push(self):
        """Repeats of the source's events, and a backfill that disagrees with some."""
        self.project.publish("events")
        keyed = self.events.drop_null()
        self.project.push("events", keyed[:300])
        self.project.push(
            "events", keyed[200:400].set_column(4, "price", [[7.0] * 200]), backfill=True
        )

    def key(self):
        return self.random.choice([BUSY] * 16 + [None, *self.random.sample(range(30), 3)])

    def time(self):
        return START + timedelta(minutes=20 * self.random.randrange(1000))

    def table(self, size, **columns):
        return pa.table({name: [make() for _ in range(size)] for name, make in columns.items()})

    def late(self, table):
        hours = [0, 0, 0, -3, 1, 1, 8, 100]
        times = table["at"].to_pylist()
        loaded = [at + timedelta(hours=self.random.choice(hours)) for at in times]
        return table.append_column("loaded", [loaded])


CLICKS = """
[tables.clicks]
keys = { user = "int" }
time = "at"
id = "id"
columns = { id = "string?", price = "int" }
windows.count = { count = "*", over = "1h" }
windows.sum = { sum = "price", over = "1h" }

[models.latest]
request = { user = "int", t = "timestamp" }
time = "t"
features = ["seen.price", "seen.count"]
lookups.seen = { table = "clicks" }

[models.total]
use = ["latest"]
features = ["seen.sum"]
"""


def minutes(numbers):
    return [START + timedelta(minutes=number) for number in numbers]


USERS = """
[tables.users]
source = "users.csv"
keys = { user = "int" }
columns = { age = "int" }

[models.age]
request = { user = "int" }
features = ["who.age"]
lookups.who = { table = "users" }
"""

PEOPLE = (
    USERS
    + """
[models.people]
request = { user = "int", email = "string" }
features = ["who.age", "email", "address"]
lookups.who = { table = "users" }
derive.address = "lower(email)"
"""
)
MASK_KEY = "a key of more than sixteen bytes"


def hashed(value):
    """What the manual says that a mask makes of a value."""
    return (
        int.from_bytes(hmac.digest(MASK_KEY.encode(), str(value).encode(), "sha256")[:8], "big")
        >> 1
    )
