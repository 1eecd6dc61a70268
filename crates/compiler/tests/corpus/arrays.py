import numpy as np
from skewless import transform

CENTRE = np.array([1.5, -2, 0.25])
EDGES = np.linspace(0, 100, 7)


@transform
def haversine(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    lat1, lon1, lat2, lon2 = np.radians([lat1 % 90, lon1 % 90, lat2 % 90, lon2 % 90])
    a = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return 2 * 6371 * np.arcsin(np.sqrt(a))


@transform
def no_exceptions(x: float, n: int) -> list[float]:
    return [np.log(x), np.sqrt(x), np.exp(x), np.float64(x) / n, np.log1p(n), np.abs(n) // 0]


@transform
def scalars(x: float, n: int) -> str:
    shown = (
        np.clip(x, 0, 10),
        np.clip(n, -1, 1),
        np.sign(x),
        np.round(x, 1),
        round(np.floor(x) / 3, 2),
    )
    return " ".join(
        str(it) for it in (*shown, np.maximum(n, 0.5), np.isnan(x), np.where(x > 1, x, 0) + 0)
    )


@transform
def cosine(a: list[float], b: list[float]) -> float:
    a, b = np.asarray(a) % 50, np.asarray(b) % 50
    return np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b))


@transform
def distance(a: np.ndarray) -> float:
    return float(np.sqrt(((a - CENTRE) ** 2).sum()))


@transform
def moments(values: list[float]) -> list[float]:
    x = np.array(values)
    return [x.sum(), x.mean(), np.std(x), x.var(ddof=1), np.median(x), np.prod(x[:3]), np.ptp(x)]


@transform
def ranks(values: list[float], share: float) -> list[float]:
    x = np.array(values) % 1000
    return [
        np.percentile(x, 90),
        np.quantile(x, share % 1),
        *np.percentile(x, [25, 50]),
        x.argmax(),
    ]


@transform
def masks(values: list[int]) -> list[int]:
    x = np.array(values, dtype=int) % 100
    x[x > 90] = 90
    x += 1
    chosen = x[(x > 5) & (x != 11)]
    return [
        *chosen,
        (x > 50).sum(),
        np.count_nonzero(x % 2),
        *np.unique(x // 10),
        *np.cumsum(np.diff(x)),
    ]


@transform
def gaps(values: list[float | None]) -> list[float]:
    x = np.array(values, dtype=float)
    return [
        np.nanmean(x),
        np.nansum(x),
        *np.nan_to_num(x),
        *np.where(np.isnan(x), -1, x),
        *np.sort(x + 0),
    ]


@transform
def binned(x: float) -> list[float]:
    return [np.digitize(x, EDGES), np.searchsorted(EDGES, x), np.interp(x, [0, 10, 50], [1, 5, 2])]


@transform
def softmax(scores: list[float]) -> np.ndarray:
    weights = np.exp(np.array(scores) - np.max(scores))
    return weights / weights.sum()


@transform
def weighted(values: list[float]) -> float:
    return np.average(values, weights=np.arange(1, len(values) + 1)) + np.zeros(2).size


@transform
def padded(values: list[float]) -> list[float]:
    x, out = np.array(values), np.zeros(4)
    out[: len(x)] = x[:4]
    unequal = ~(out.mean() != 0), (out[0] != 5) + (out[1] != 5)
    return [*out, *unequal, *np.arange(0.1, 1, 0.15), *np.argsort(x, kind="stable")]
