"""The flights model's features in plain Python, from dicts."""

import csv
import json
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from math import asin, cos, nan, radians, sin, sqrt
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

SKY = ["temp", "dewp", "humid", "wind_speed", "wind_gust", "precip", "pressure", "visib"]
HOUR = 3600
WEATHER_DELAY, WEATHER_TTL = HOUR, 3 * HOUR
EARTH_RADIUS_KM = 6371.0088
NO_AIRPORT, NO_PLANE, NO_SKY = (nan,) * 3, (nan,) * 4, (nan,) * len(SKY)

Floats = Sequence[float]


def inputs(folder: Path, model: str) -> dict[str, list[str] | None]:
    """The booster's features in order, each with its categories if it has any."""
    listed = json.loads((folder / f"{model}.json").read_text())["inputs"]
    return {each["feature"]: each["vocabulary"] for each in listed}


def codes(folder: Path, model: str) -> dict[str, dict[str, float]]:
    return {
        feature: {value: float(code) for code, value in enumerate(vocabulary)}
        for feature, vocabulary in inputs(folder, model).items()
        if vocabulary
    }


def haversine_km(start: Floats, end: Floats) -> float:
    north, east = sin(radians(end[0] - start[0]) / 2), sin(radians(end[1] - start[1]) / 2)
    central = north * north + cos(radians(start[0])) * cos(radians(end[0])) * east * east
    return 2 * EARTH_RADIUS_KM * asin(sqrt(central))


class Encoder:
    def __init__(self, folder: Path, model: str) -> None:
        known = codes(folder, model)
        self.carriers, self.origins, self.dests = known["carrier"], known["origin"], known["dest"]

    def features(
        self, row: Any, start: Floats, zone: ZoneInfo, end: Floats, plane: Floats, sky: Floats
    ) -> Floats:
        return (
            self.carriers.get(row["carrier"], nan),
            self.origins.get(row["origin"], nan),
            self.dests.get(row["dest"], nan),
            haversine_km(start, end),
            datetime.fromisoformat(row["scheduled_at"]).astimezone(zone).hour,
            *end,
            *plane,
            *sky,
        )


class Tables:
    def __init__(self, folder: Path, model: str) -> None:
        def read(name: str) -> list[dict[str, str]]:
            with (folder / "data" / f"{name}.csv").open() as file:
                return list(csv.DictReader(file))

        def floats(row: dict[str, str], *columns: str) -> Floats:
            return tuple(float(row[column] or nan) for column in columns)

        self.encoder = Encoder(folder, model)
        makers = codes(folder, model)["plane.manufacturer"]
        self.planes = {
            row["tailnum"]: (
                *floats(row, "year"),
                makers.get(row["manufacturer"], nan),
                *floats(row, "engines", "seats"),
            )
            for row in read("planes")
        }
        airports = read("airports")
        self.airports = {row["faa"]: floats(row, "lat", "lon", "alt") for row in airports}
        self.zones = {row["faa"]: ZoneInfo(row["tzone"]) for row in airports if row["tzone"]}
        self.weather: dict[str, tuple[list[float], list[Floats]]] = {}
        for row in sorted(read("weather"), key=lambda row: row["time_hour"]):
            times, skies = self.weather.setdefault(row["origin"], ([], []))
            times.append(datetime.fromisoformat(row["time_hour"]).timestamp())
            skies.append(floats(row, *SKY))

    def features(self, row: Any) -> Floats:
        origin, now = row["origin"], datetime.fromisoformat(row["predicted_at"]).timestamp()
        times, skies = self.weather[origin]
        latest = bisect_right(times, now - WEATHER_DELAY) - 1
        return self.encoder.features(
            row,
            self.airports[origin],
            self.zones[origin],
            self.airports.get(row["dest"], NO_AIRPORT),
            self.planes.get(row["tailnum"], NO_PLANE),
            skies[latest] if latest >= 0 and now - times[latest] <= WEATHER_TTL else NO_SKY,
        )
