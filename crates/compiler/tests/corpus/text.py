import math
import string
import unicodedata
from collections import Counter, defaultdict
from itertools import groupby

from skewless import transform

TEXTS = [
    "Ann.Lee+shop@Example.COM",
    "the quick brown fox, and the lazy dog!",
    "https://www.example.org/a/b?q=1&lang=fr#top",
    "Mozilla/5.0 (iPhone; CPU OS 17_2) Safari/605",
    "Crème BRÛLÉE ﬁn İstanbul ΟΔΟΣ",
    "line one\nline two\r\n\tthree",
    "+1 (555) 010-9999",
    "1_000.50",
    "it's 'quoted' \"twice\" \\",
]
FREE = {"example.com", "example.org"}
STOP = frozenset("the and a of".split())
NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


@transform
def email_domain(email: str) -> str | None:
    _, at, domain = email.strip().lower().rpartition("@")
    return domain if at else None


@transform
def is_free_mail(email: str | None) -> bool:
    return bool(email) and email.split("@")[-1].casefold() in FREE


@transform
def slug(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return "-".join("".join(c if c.isalnum() else " " for c in plain.lower()).split())


@transform
def without_accents(text: str) -> str:
    parts = unicodedata.normalize("NFD", text)
    return "".join(c for c in parts if unicodedata.category(c) != "Mn")


@transform
def keywords(text: str) -> list[str]:
    words = text.translate(NO_PUNCTUATION).lower().split()
    return sorted({word for word in words if word not in STOP})


@transform
def entropy(text: str) -> float:
    return -sum(n / len(text) * math.log2(n / len(text)) for n in Counter(text).values())


@transform
def edit_distance(a: str, b: str) -> int:
    previous = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        current = [i]
        for j, y in enumerate(b, 1):
            current.append(min(previous[j] + 1, current[-1] + 1, previous[j - 1] + (x != y)))
        previous = current
    return previous[-1]


def grams(text, n=3):
    return {text[i : i + n] for i in range(len(text) - n + 1)}


@transform
def trigram_overlap(a: str, b: str) -> float | None:
    first, second = grams(a), grams(b, n=3)
    return len(first & second) / len(first | second) if first or second else None


@transform
def initials(name: str) -> str:
    return ".".join(part[0].upper() for part in name.replace("-", " ").split()) + "."


@transform
def masked(phone: str) -> str:
    digits = "".join(filter(str.isdigit, phone))
    return digits[-4:].rjust(len(digits), "*")


@transform
def query_value(url: str) -> str | None:
    query = url.partition("?")[2].split("#", 1)[0]
    return dict(pair.split("=", 1) for pair in query.split("&") if "=" in pair).get("lang")


@transform
def device(agent: str) -> str:
    for word, kind in (("iphone", "ios"), ("android", "android"), ("fox", "desktop")):
        if word in agent.lower():
            return kind
    return "other"


@transform
def run_lengths(text: str) -> str:
    return "".join(f"{char}{len(list(run))}" for char, run in groupby(text))


@transform
def commonest_letters(text: str) -> list[str]:
    return [letter for letter, _ in Counter(c for c in text if c.isalpha()).most_common(3)]


@transform
def by_length(text: str) -> str:
    groups = defaultdict(list)
    for word in text.split():
        groups[len(word)].append(word)
    return ";".join(f"{size}={words}" for size, words in groups.items())


@transform
def cases(text: str) -> list[str]:
    return [text.title(), text.capitalize(), text.swapcase(), text.upper(), repr(text), ascii(text)]


@transform
def classes(text: str) -> str:
    tests = text.isalpha(), text.isupper(), text.islower(), text.istitle(), text.isascii()
    return f"{tests} {text.isnumeric()} {text.isspace()} {text.isprintable()} {text < 'h'}"


@transform
def pieces(text: str, start: int, stop: int, step: int) -> list[str]:
    return [text[start:stop], text[start:], text[::-1], text[start:stop:step], text[start % 3]]


@transform
def searches(text: str, start: int) -> list[int]:
    found = [text.find("o", start), text.rfind("e"), text.count("e"), text.count("", start)]
    return [*found, text.startswith(("t", "h"), start), text.endswith("g!"), ord(text[-1])]


@transform
def padded(text: str, width: int) -> list[str]:
    width %= 20
    fields = f"{text:>{width}}|{text:*^12.5}|{text!r:<8}"
    return [text.center(width), text.zfill(width), fields, "{0}{x}{0}".format(width, x=text)]


@transform
def splits(text: str, most: int) -> list[str]:
    parts = text.rsplit(None, most % 3) + text.split(" ", most % 4) + text.splitlines()
    return parts + [text.strip("th!"), text.removeprefix("the").removesuffix("COM")]


@transform
def as_number(text: str) -> float | None:
    try:
        return int(text)
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return None
