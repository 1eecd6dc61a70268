import bisect
import math

from skewless import transform

TEXTS = ["EUR", "usd", "JPY", "$1,234.50", "12,5 €", "gold", "silver"]
RATES = {"EUR": 1.08, "USD": 1, "JPY": 0.0067}
BRACKETS = [(10, 0), (50, 0.2), (500, 0.4), (float("inf"), 0.45)]
TIERS = {
    "gold": {"off": 0.2, "least": 10, "label": "G", "perks": ["lounge", "bags"]},
    "silver": {"off": 0.1, "least": 50, "label": "S", "perks": []},
}
EDGES = [0, 5, 25, 100.5]


class PriceError(ValueError):
    """A price that can't be."""


@transform
def net_price(price: float, percent: float | None) -> float:
    """What is left of a price after a discount."""
    if percent is not None and not 0 <= percent <= 100:
        raise ValueError(f"{percent} is not a percentage")
    return price * (1 - (percent or 0) / 100)


@transform
def in_dollars(amount: float, currency: str) -> float | None:
    rate = RATES.get(currency.upper())
    return None if rate is None else round(amount * rate, 2)


@transform
def tax(income: float) -> float:
    owed, lower = 0, 0
    for upper, rate in BRACKETS:
        if income <= lower:
            break
        owed += (min(income, upper) - lower) * rate
        lower = upper
    return owed


@transform
def tier_price(price: float, tier: str) -> str:
    terms = TIERS.get(tier)
    if not terms or price < terms["least"]:
        return f"{price:,.2f}"
    return terms["label"] + f"{price * (1 - terms['off']):.1f}+{len(terms['perks'])}"


@transform
def band(price: float) -> int:
    return bisect.bisect_right(EDGES, price)


@transform
def instalment(loan: float, rate: float, months: int) -> float:
    monthly, months = abs(rate) % 30 / 1200, months % 360
    return loan / months if monthly < 1e-4 else loan * monthly / (1 - (1 + monthly) ** -months)


@transform
def parse_price(text: str) -> float | None:
    cleaned = text.strip("$€ ").replace(",", "" if "." in text else ".")
    return float(cleaned) if cleaned.replace(".", "", 1).isdecimal() else None


@transform
def charm_price(price: float) -> bool:
    return round(price * 100) % 100 in (49, 95, 99) or price.is_integer()


@transform
def split_bill(cents: int, people: int) -> list[int]:
    share, left = divmod(cents, people % 7)
    return [share + (person < left) for person in range(people % 7)]


@transform
def compact(amount: float) -> str:
    for suffix in "", "k", "M":
        if abs(amount) < 1000:
            return f"{amount:.3g}{suffix}"
        amount /= 1000
    return f"{amount:e}"


def checked(price):
    if price < 0:
        raise PriceError(price)
    return price


@transform
def log_ratio(price: float, usual: float | None = None) -> float | None:
    try:
        return math.log1p(checked(price)) - math.log(usual or 1)
    except PriceError:
        return None


@transform
def shipping(weight: float, zone: int, express: bool) -> float:
    match zone, express:
        case (0 | 1, False):
            base = 4
        case (0 | 1, True):
            base = 9.5
        case (z, _) if z < 0:
            raise KeyError(z)
        case _:
            base = 20
    return base + math.ceil(max(0, weight - 2)) * 1.25
