import functools
import itertools
import math
import operator
import statistics

from skewless import transform

WEIGHTS = [0.5, -1.25, 2]


def dot(a, b):
    return sum(x * y for x, y in zip(a, b))


@transform
def cosine(a: list[float], b: list[float]) -> float | None:
    size = math.sqrt(dot(a, a)) * math.sqrt(dot(b, b))
    return dot(a, b) / size if size else None


@transform
def softmax(scores: list[float]) -> list[float]:
    top = max(scores, default=0.0)
    weights = [math.exp(score - top) for score in scores]
    return [weight / math.fsum(weights) for weight in weights]


@transform
def score(features: list[float]) -> float:
    return 1 / (1 + math.exp(-sum(map(operator.mul, WEIGHTS, features))))


@transform
def z_score(x: float, history: list[float | None]) -> float | None:
    known = [value for value in history if value is not None and math.isfinite(value)]
    if len(known) < 2 or not (spread := statistics.stdev(known)):
        return None
    return (x - statistics.mean(known)) / spread


@transform
def summary(counts: list[int]) -> str:
    counts = [count % 10**12 for count in counts]
    middles = statistics.median(counts), statistics.median_low(counts), statistics.mode(counts)
    spreads = statistics.pvariance(counts), statistics.fmean(counts), statistics.quantiles(counts)
    return f"{statistics.mean(counts)} {middles} {spreads}"


@transform
def smoothed(values: list[float]) -> float | None:
    level = None
    for value in values:
        level = value if level is None else 0.3 * value + 0.7 * level
    return level


@transform
def slope(ys: list[float]) -> float:
    n = len(ys)
    mean_x, mean_y = (n - 1) / 2, sum(ys) / n
    above = sum((x - mean_x) * (y - mean_y) for x, y in enumerate(ys))
    return above / sum((x - mean_x) * (x - mean_x) for x in range(n))


@transform
def drawdown(prices: list[float]) -> float:
    peaks = itertools.accumulate(prices, max)
    return max((peak - price for peak, price in zip(peaks, prices)), default=0)


@transform
def top_places(values: list[float]) -> list[int]:
    return sorted(range(len(values)), key=lambda i: values[i], reverse=True)[:3]


@transform
def longest_rise(values: list[int]) -> int:
    best = run = 0
    for before, after in itertools.pairwise(values):
        run = run + 1 if after > before else 0
        best = max(best, run)
    return best


@transform
def first_seen(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


@transform
def closest_pair(values: list[int]) -> int | None:
    return min((abs(a - b) for a, b in itertools.combinations(values, 2)), default=None)


@transform
def polynomial(x: float, coefficients: list[float]) -> float:
    return functools.reduce(lambda total, c: total * x + c, coefficients, 0)


@transform
def filled(values: list[float | None] | None) -> list[float | None]:
    out = []
    for value in values or []:
        out.append(out[-1] if value is None and out else value)
    return out


@transform
def transposed(values: list[int]) -> list[int]:
    rows = [values[i : i + 2] for i in range(0, len(values) - 1, 2)]
    return [sum(column) for column in zip(*rows)]


@transform
def changed_in_place(values: list[float]) -> list[float]:
    values.sort()
    values[:1] = [value + 1 for value in values[:2]]
    return values
