"""The functions that `bench/compiled.py` times. They are written as a user would write them."""

import hashlib
import math
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from skewless import transform

NEW_YORK = ZoneInfo("America/New_York")
ORDER = re.compile(r"#(\d+)")


@transform
def haversine(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    north, east = math.radians(lat2 - lat1), math.radians(lon2 - lon1)
    across = math.cos(math.radians(lat1)) * math.cos(math.radians(lat2))
    a = math.sin(north / 2) ** 2 + across * math.sin(east / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(a))


@transform
def present_value(payment: float, rate: float) -> float:
    total, discount = 0.0, 1.0
    for _ in range(36):
        discount /= 1 + abs(rate) / 1200
        total += payment * discount
    return total


@transform
def luhn_digit(number: int) -> int:
    total, is_doubled = 0, True
    while number > 0:
        digit = number % 10 * (2 if is_doubled else 1)
        total += digit - 9 if digit > 9 else digit
        number, is_doubled = number // 10, not is_doubled
    return -total % 10


@transform
def cosine_of(a: list[float], b: list[float]) -> float:
    both, first, second = 0.0, 0.0, 0.0
    for i in range(len(a)):
        both += a[i] * b[i]
        first += a[i] * a[i]
        second += b[i] * b[i]
    return both / math.sqrt(first * second)


@transform
def email_domain(email: str) -> str:
    return email.strip().lower().split("@")[-1]


@transform
def slug(title: str) -> str:
    return "-".join("".join(c if c.isalnum() else " " for c in title.lower()).split())


@transform
def digit_share(title: str) -> float:
    return sum(c.isdigit() for c in title) / len(title)


@transform
def order_number(title: str) -> int | None:
    found = ORDER.search(title)
    return int(found.group(1)) if found else None


@transform
def md5_bucket(email: str) -> int:
    return int(hashlib.md5(email.encode()).hexdigest(), 16) % 1000


@transform
def local_hour(at: datetime) -> int:
    return at.astimezone(NEW_YORK).hour
