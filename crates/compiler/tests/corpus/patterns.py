import re

from skewless import transform

TEXTS = [
    "Order #1234 shipped on 2024-03-10 to ann@example.com",
    "v1.22.3-beta, v2.0",
    "camelCaseHTTPName and snake_case",
    "AB1 2CD",
    "aaaaaaaaaaaaaaaaaab",
    "price: 12.50€; tax=٣\nsecond LINE",
]
EMAIL = re.compile(r"(?P<user>[\w.+-]+)@(?P<host>[\w-]+(?:\.[\w-]+)+)")
POSTCODE = re.compile(r"^[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}$", re.IGNORECASE)


@transform
def host(text: str) -> str | None:
    found = EMAIL.search(text)
    return f"{found['host'].upper()} {found.span(1)} {found.groupdict()}" if found else None


@transform
def is_postcode(text: str) -> bool:
    return POSTCODE.match(text) is not None or bool(re.fullmatch(r"(a|aa)+b?", text))


@transform
def version(text: str) -> list[int] | None:
    if found := re.match(r"v(\d+)\.(\d+)(?:\.(\d+))?", text):
        return [int(part) for part in found.groups("0")]
    return None


@transform
def numbers(text: str) -> list[float]:
    return [float(it) for it in re.findall(r"-?\d+(?:\.\d+)?", text)]


@transform
def settings(text: str) -> str:
    return str(
        {key: value for key, value in re.findall(r"(\w+)\s*[:=]\s*(\S*?)(?:;|$)", text, re.M)}
    )


@transform
def snake_case(name: str) -> str:
    return re.sub(r"\s+", " ", re.sub(r"([a-z0-9])([A-Z])", r"\1_\2", name)).lower()


@transform
def tokens(text: str) -> list[str]:
    starts = [str(found.start()) for found in re.finditer(r"\b\w", text)]
    return re.split(r"[\s,;]+", text) + re.split(r"(\d)", text, maxsplit=2) + starts


@transform
def doubled(text: str, word: str) -> str:
    changed = re.sub(r"\d+", lambda found: found.group() * 2, text, count=2)
    return re.sub(re.escape(word[:2]), "_", changed) + re.sub("x*", "-", word)


@transform
def order_number(text: str) -> int:
    return int(re.search(r"#(\d+)", text).group(1))


@transform
def in_any_case(text: str) -> list[int]:
    cases = text + " KADIKÖY izmir μg ß s ΟΔΟΣ"
    return [len(re.findall(it, cases, re.I)) for it in ["kadıköy", "İzmir", "µg", "ẞ", "ſ", "οδος"]]
