import math
from math import asin, cos, radians, sin, sqrt

from skewless import transform

EARTH_KM = 6371.0088
BASE32 = "0123456789bcdefghjkmnpqrstuvwxyz"
HUBS = {"north": (51.5, -0.1), "west": (40.7, -74.0), "south": (-33.9, 151.2)}
SQUARE = [(0, 0), (0, 40.5), (50, 60), (45, 0)]
POINTS = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"]


@transform
def haversine(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    lat1, lon1, lat2, lon2 = map(radians, [lat1, lon1, lat2, lon2])
    a = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2
    return 2 * EARTH_KM * asin(sqrt(min(1, abs(a))))


@transform
def nearest_hub(lat: float, lon: float) -> str:
    return min(HUBS, key=lambda name: haversine(lat, lon, *HUBS[name]))


@transform
def bearing(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    a, b, gap = math.radians(lat1), math.radians(lat2), math.radians(lon2 - lon1)
    y = math.sin(gap) * math.cos(b)
    x = math.cos(a) * math.sin(b) - math.sin(a) * math.cos(b) * math.cos(gap)
    return (math.degrees(math.atan2(y, x)) + 360) % 360


@transform
def compass(degrees: float) -> str:
    return POINTS[round(degrees / 45) % 8]


@transform
def geohash(lat: float, lon: float) -> str:
    ranges, bits = [[-180.0, 180.0], [-90.0, 90.0]], ""
    for i in range(35):
        bounds, value = ranges[i % 2], (lon, lat)[i % 2]
        middle = sum(bounds) / 2
        bits += "1" if value >= middle else "0"
        bounds[0 if value >= middle else 1] = middle
    return "".join(BASE32[int(bits[i : i + 5], 2)] for i in range(0, len(bits), 5))


@transform
def is_inside(x: float, y: float) -> bool:
    inside = False
    for (x1, y1), (x2, y2) in zip(SQUARE, SQUARE[1:] + SQUARE[:1], strict=True):
        if (y1 > y) != (y2 > y) and x < (x2 - x1) * (y - y1) / (y2 - y1) + x1:
            inside = not inside
    return inside


@transform
def grid_cell(lat: float | None, lon: float | None) -> str | None:
    if lat is None or lon is None:
        return None
    return f"{lat // 0.25:.0f}:{math.floor(lon * 4):+05d}"


@transform
def as_minutes(degrees: float) -> str:
    whole, rest = divmod(abs(degrees) % 360 * 3600, 3600)
    return "%d°%02d'%05.2f\"%s" % (whole, rest // 60, rest % 60, "NS"[degrees < 0])


@transform
def path_length(xs: list[float], ys: list[float]) -> float:
    points = list(zip(xs, ys))
    return sum(math.dist(a, b) for a, b in zip(points, points[1:]))
