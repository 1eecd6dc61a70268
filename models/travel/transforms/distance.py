from math import asin, cos, radians, sin, sqrt

from skewless import transform

EARTH_RADIUS_KM = 6371.0088


@transform
def distance_km(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """How far apart two points are, along a great circle."""
    if abs(lat1) > 90 or abs(lat2) > 90:
        raise ValueError("a latitude must lie between -90 and 90")
    north, east = radians(lat2 - lat1), radians(lon2 - lon1)
    a = sin(north / 2) ** 2 + cos(radians(lat1)) * cos(radians(lat2)) * sin(east / 2) ** 2
    return 2 * EARTH_RADIUS_KM * asin(sqrt(min(a, 1.0)))
