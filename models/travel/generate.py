"""Writes this project's synthetic data into data/. The same seed gives the same files."""

import csv
import json
import math
import random
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

DATA = Path(__file__).parent / "data"
START, DAYS, USERS, SEARCHES, CANDIDATES = datetime(2022, 10, 1), 92, 50, 2000, 5
KINDS = ["beach", "city", "mountain", "park"]
DESTINATIONS = [
    ("Honolulu, Hawaii", "beach", 21.307, -157.858),
    ("Anchorage, Alaska", "mountain", 61.218, -149.900),
    ("San Diego, California", "beach", 32.716, -117.161),
    ("Las Vegas, Nevada", "city", 36.170, -115.140),
    ("Aspen, Colorado", "mountain", 39.191, -106.818),
    ("Yellowstone, Wyoming", "park", 44.428, -110.588),
    ("Grand Canyon, Arizona", "park", 36.054, -112.140),
    ("Yosemite, California", "park", 37.865, -119.538),
    ("New Orleans, Louisiana", "city", 29.951, -90.072),
    ("Nashville, Tennessee", "city", 36.163, -86.782),
    ("Austin, Texas", "city", 30.267, -97.743),
    ("Lake Tahoe, California", "mountain", 39.097, -120.032),
    ("Portland, Oregon", "city", 45.515, -122.678),
    ("Acadia, Maine", "park", 44.339, -68.273),
    ("Myrtle Beach, South Carolina", "beach", 33.689, -78.887),
    ("Daytona Beach, Florida", "beach", 29.211, -81.023),
    ("Smoky Mountains, Tennessee", "park", 35.612, -83.490),
    ("Park City, Utah", "mountain", 40.646, -111.498),
    ("Stowe, Vermont", "mountain", 44.465, -72.687),
    ("Cape Cod, Massachusetts", "beach", 41.669, -70.296),
]
# Latitude, longitude, two-letter geohash, and a made-up winter temperature.
HOMES = [
    (40.713, -74.006, "dr", 2.0),
    (37.775, -122.419, "9q", 11.0),
    (47.606, -122.332, "c2", 5.0),
    (41.878, -87.630, "dp", -3.0),
    (33.749, -84.388, "dj", 7.0),
    (39.739, -104.990, "9x", 0.0),
    (32.777, -96.797, "9v", 9.0),
]
rng = random.Random(2022)


@dataclass
class User:
    home: int
    usual_trip_km: float
    taste: list[float]


@dataclass
class Stock:
    updated_at: datetime
    loaded_at: datetime
    price: float
    rooms: int


def write(name: str, header: str, rows: Iterable[Sequence[object]]) -> None:
    def spell(value: object) -> object:
        if isinstance(value, datetime):
            return f"{value:%Y-%m-%dT%H:%M:%SZ}"
        return json.dumps(value) if isinstance(value, list | bool) else value

    with (DATA / f"{name}.csv").open("w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(header.split())
        out.writerows(map(spell, row) for row in rows)


def leaning(kind: str) -> list[float]:
    return [round((kind == each) + rng.uniform(0, 0.4), 2) for each in KINDS]


def cosine(a: list[float], b: list[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


def kilometres(*degrees: float) -> float:
    lat1, lon1, lat2, lon2 = map(math.radians, degrees)
    across = math.cos(lat1) * math.cos(lat2) * math.cos(lon2 - lon1)
    return 6371 * math.acos(min(1, math.sin(lat1) * math.sin(lat2) + across))


def stock_history() -> list[Stock]:
    at, usual_price, history = START - timedelta(days=1), rng.uniform(120, 260), []
    while at < START + timedelta(days=DAYS):
        loaded_at = at + timedelta(minutes=rng.randint(1, 20))
        price = round(usual_price * rng.uniform(0.7, 1.4), 2)
        history.append(Stock(at, loaded_at, price, max(0, rng.randint(-3, 30))))
        at += timedelta(minutes=rng.randint(21, 1100))
    return history


def main() -> None:
    ids = range(1, len(DESTINATIONS) + 1)
    places = dict(zip(ids, DESTINATIONS, strict=True))
    embeddings = {id: leaning(places[id][1]) for id in ids}
    stock = {id: stock_history() for id in ids}
    days = [START + timedelta(days=day) for day in range(-2, DAYS)]
    searches = {(id, day): rng.randint(200, 1000) for day in days for id in ids}
    users = {
        id: User(
            rng.randrange(len(HOMES)), rng.randrange(600, 4200, 50), leaning(rng.choice(KINDS))
        )
        for id in range(1, USERS + 1)
    }
    users[4] = User(0, 1400, leaning("beach"))
    users[39] = User(1, 4200, leaning("beach"))

    bookings, clicks = [], list[list[object]]()
    moments = sorted(
        START + timedelta(seconds=rng.randrange(DAYS * 86400)) for _ in range(SEARCHES)
    )
    for search, at in enumerate(moments, 1):
        user_id = rng.randint(1, USERS)
        user = users[user_id]
        home = HOMES[user.home] if rng.random() < 0.6 else rng.choice(HOMES)
        lat, lon = (round(degrees + rng.uniform(-0.1, 0.0), 3) for degrees in home[:2])
        # What the user is in the mood for shows only in their last few clicks.
        mood = rng.choice(KINDS)
        for _ in range(rng.randint(0, 3)):
            seen = rng.choice([id for id in ids if places[id][1] == mood])
            clicked_at = at - timedelta(seconds=rng.randint(5, 1800))
            clicks.append([user_id, clicked_at, f"c{len(clicks) + 1}", seen])
        yesterday = datetime(at.year, at.month, at.day) - timedelta(days=1)
        for id in rng.sample(ids, CANDIDATES):
            offer = stock[id][bisect_right(stock[id], at, key=lambda row: row.loaded_at) - 1]
            stretch = kilometres(lat, lon, *places[id][2:]) / user.usual_trip_km
            appeal = (
                -3.2 * abs(stretch - 0.9)
                + 2.5 * cosine(user.taste, embeddings[id])
                + 1.5 * (places[id][1] == mood)
                + searches[id, yesterday] / 800
                - offer.price / 110
            )
            purchased = offer.rooms > 0 and rng.random() < 1 / (1 + math.exp(-appeal))
            bookings.append([search, user_id, id, lat, lon, at, int(purchased)])

    DATA.mkdir(exist_ok=True)
    write(
        "destinations",
        "destination_id name kind latitude longitude embedding discounted",
        ([id, *places[id], embeddings[id], id % 3 == 0] for id in ids),
    )
    write(
        "users",
        "user_id usual_trip_km taste",
        ([id, user.usual_trip_km, user.taste] for id, user in users.items()),
    )
    write("areas", "cell winter_celsius", (home[2:] for home in HOMES))
    write(
        "popularity",
        "destination_id day searches",
        ([id, day.date(), count] for (id, day), count in searches.items()),
    )
    write(
        "availability",
        "destination_id updated_at loaded_at price rooms",
        ([id, *vars(row).values()] for id in ids for row in stock[id]),
    )
    write("clicks", "user_id at click_id destination_id", clicks)
    write(
        "bookings",
        "search_id user_id destination_id user_latitude user_longitude booking_date purchased",
        bookings,
    )


if __name__ == "__main__":
    main()
