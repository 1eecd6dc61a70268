"""Lists, tuples, dicts and sets, and what sharing one means."""

import heapq
from collections import Counter, defaultdict

from skewless import transform

TABLE = [[row * column for column in range(4)] for row in range(3)]
SQUARES = {n: n * n for n in range(50)}
NAMES = ("zero", "one", "two", "three", "four", "five")


@transform
def edits(items: list[int], at: int) -> list[int]:
    same, copy = items, items.copy()
    same.insert(at, 7)
    items.extend(range(3))
    items[1:3] = [at]
    del items[0]
    items += copy[::-2]
    items.remove(2)
    items.reverse()
    return [*items, items.pop(), items.pop(at % 2), len(same), copy.count(0), *copy * 2]


@transform
def indexing(items: list[str], at: int) -> str:
    return items[at] + NAMES[at] + str(TABLE[at % 3][-1]) + str(items.index(items[-1]))


@transform
def unpacking(items: list[int]) -> str:
    first, *middle, last = items
    (a, b), c = (last, first), middle
    a, b = b, a
    return str((a, b, c, (*middle, 1), tuple(items) + (1,), items < middle, items[:2] == [a, b]))


@transform
def dict_order(keys: list[int], gone: int) -> str:
    seen = {}
    for at, key in enumerate(keys):
        seen[key % 5] = seen.get(key % 5, 0) + at
    seen.pop(gone % 5, None)
    seen.setdefault(gone % 5, -1)
    seen.update({1.0: 0.5}, x=None)
    return f"{seen} {list(seen.values())} { ({**seen, 2: 2} | {True: 3}) } {SQUARES[gone]}"


@transform
def set_algebra(a: list[int], b: list[int]) -> str:
    first, second = {n % 6 for n in a}, set(n % 6 for n in b)
    sizes = len(first - second), len(first ^ second), len(first.union(b)), sum(first)
    tests = first <= second, first == second, first.isdisjoint(second), any(n > 4 for n in first)
    first |= {9}
    first.discard(0)
    second &= first
    return f"{sizes} {tests} {sorted(first)} {max(second, default=None)} {len(list(second))}"


@transform
def counters(words: list[str], others: list[str]) -> str:
    counts, more = Counter(word[0] for word in words), Counter()
    for word in others:
        more[word[0]] += 2
    return f"{(counts + more).most_common()} {dict(counts - more)} {counts['?']} {counts.total()}"


@transform
def nested(numbers: list[int]) -> str:
    tree = defaultdict(lambda: defaultdict(int))
    for n in numbers:
        tree[n % 2][n % 3] += 1
    tree[5]
    return str({key: dict(inner) for key, inner in tree.items()})


@transform
def sorting(words: list[str]) -> list[str]:
    ranked = sorted(words, key=lambda word: (-len(word), word.lower()))
    words.sort(key=len, reverse=True)
    return ranked + words + list(reversed(sorted(words)))


@transform
def shared_rows(n: int) -> str:
    rows = [[0] * 2] * 2
    rows[0][n % 2] = 1.5
    own = [row[:] for row in TABLE]
    own[1].append("x")
    return f"{rows} {own}"


@transform
def ranges(start: int, stop: int, step: int) -> str:
    span = range(start % 20, stop % 20, step % 7 - 3)
    return f"{list(span)} {len(span)} {start % 9 in span} {list(reversed(span))} {bool(span)}"


@transform
def changed_while_read(keys: list[int]) -> int:
    table = dict.fromkeys(keys, 0)
    for key in table:
        if key % 3 == 0:
            table[key + 0.5] = 1
    for key in keys:
        if len(keys) < 30:
            keys.append(key // 2)
    return len(keys)


@transform
def counted_in_place(words: list[str]) -> str:
    counts = same = Counter("aab")
    counts += Counter(word[0] for word in words)
    counts -= Counter("ba")
    counts |= Counter("zz")
    counts.subtract("q")
    counts &= Counter("aazzzH")
    return f"{dict(same)} {defaultdict(int, {'a': 2})['a']} {heapq.nlargest(2, words, key=len)}"


@transform
def sliding(n: int) -> int:
    seen = {0}
    for step in range(60_000 if n == 1 else 9):
        seen.add(step % 2 + 1)
        seen.discard(step % 2 + 1)
    return len(seen)
