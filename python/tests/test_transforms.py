"""Transforms that a running program gives to a project. The data is synthetic."""

import bisect
import importlib
import math
import pickle
import re
import statistics
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta, timezone
from functools import lru_cache
from hashlib import md5
from statistics import StatisticsError
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import skewless
from skewless import functions, transform
from support import serving
from test_requests import features

RATE = 0.5
Vector = list[float]
ROWS = pd.DataFrame({"x": [float(at) for at in range(60)], "y": range(60)})


def project_of(folder, *transforms, call="f(x)"):
    model = f'request = {{ x = "float" }}\nlabel = "y"\nderive.v = "{call}"\nfeatures = ["v"]'
    (folder / "skewless.toml").write_text(f"[models.m]\n{model}")
    return skewless.Project(folder, transforms=transforms)


def values(project):
    return project.dataset("m", ROWS)["v"].tolist()


@lru_cache
def halvings(n):
    return 0 if n < 2 else 1 + halvings(n // 2)


@transform(name="f")
def scaled(x: float) -> float:
    return x * RATE + halvings(int(x))


def test_constants_and_helpers_are_those_of_the_moment(tmp_path, monkeypatch):
    project = project_of(tmp_path, scaled)
    assert values(project)[8] == scaled(8) == 7
    monkeypatch.setitem(globals(), "RATE", 2)
    assert values(project)[8] == values(pickle.loads(pickle.dumps(project)))[8] == 19
    model = project.fit("m", ROWS)
    assert "RATE = 2\n" in model.summary()["sources"]["notebook.py"]
    with serving(tmp_path) as port:
        assert features(port, "m", "text/csv", b"x\n8\n") == [{"v": 19.0}]


def test_each_kind_of_constant_comes_along(tmp_path):
    edges, pattern, scale = np.array([1.5, 9, np.inf]), re.compile(r"[1-3]", re.I), np.float64(2)
    start = datetime(2024, 3, 9, 12, tzinfo=ZoneInfo("America/New_York"))
    table = {"a": (1, None), 2: {3.5, -math.inf}, "when": [date(2024, 1, 1), timedelta(hours=5)]}
    counts, lists = Counter("aab"), defaultdict(list, a=[1])
    double = lambda n: 2 * n  # noqa: E731

    class Refused(ValueError):
        pass

    def f(x: float, more: Vector | None = None, by: float = RATE) -> str:
        try:
            raise Refused("no")
        except ValueError:
            at = (start + timedelta(hours=x)).astimezone(timezone.utc)
        found = bisect.bisect(edges.tolist(), x), pattern.findall(str(x)), table["a"], max(table[2])
        return f"""{at} {found} {table["when"][0]} {counts["a"]} {lists["a"] + lists["z"]}
            {double(x) * scale * by} {md5(str(x).encode()).hexdigest()[:4]} {more}"""

    assert values(project_of(tmp_path, f)) == [f(x) for x in ROWS.x]
    project_of(tmp_path, f, call="f(x, [1, x], 3)").fit("m", ROWS)


def test_helpers_come_from_the_users_other_modules(tmp_path, monkeypatch):
    (tmp_path / "my_units.py").write_text("RATE = 3\ndef km(miles):\n    return RATE / miles\n")
    monkeypatch.syspath_prepend(tmp_path)
    units = importlib.import_module("my_units")

    def f(x: float) -> float:
        return units.km(x - 2) * RATE + units.RATE

    project = project_of(tmp_path, f)
    assert project.dataset("m", {"x": 3})["v"] == 4.5
    with pytest.raises(skewless.ComputeError, match=r"row 3.*my_units\.py:3: ZeroDivisionError"):
        values(project)


def test_a_function_of_the_projects_own_files_may_be_given_too(
    travel_folder, bookings, monkeypatch
):
    monkeypatch.syspath_prepend(travel_folder / "transforms")
    distance_km = importlib.import_module("distance").distance_km
    project = skewless.Project(travel_folder, transforms=[distance_km])
    assert project.dataset("travel", bookings.head(3))["distance"].notna().all()
    assert distance_km(0, 0, 0, 90) == pytest.approx(math.pi / 2 * 6371.0088)


def test_fit_refuses_what_cpython_computes_otherwise(tmp_path):
    def f(x: float) -> float:
        return math.sqrt(x)

    project = project_of(tmp_path, f)
    project.fit("m", ROWS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(math, "sqrt", lambda x: x)
        said = r"`f` differs from CPython: f\(2.0\) gives 1.414\d+, not 2.0"
        with pytest.raises(skewless.DefinitionError, match=said):
            project.fit("m", ROWS)


def test_what_cannot_be_compiled_is_named_with_its_own_line(tmp_path):
    def reads_a_frame(x: float) -> float:
        return ROWS.x.mean() + x

    def reads_the_clock(x: float) -> float:
        return datetime.now().year + x

    with pytest.raises(skewless.DefinitionError, match="`ROWS`, which is or holds a `DataFrame`"):
        project_of(tmp_path, reads_a_frame)
    line = reads_the_clock.__code__.co_firstlineno + 1
    with pytest.raises(
        skewless.DefinitionError, match=rf"(?s)no clock.*test_transforms.py:{line}:"
    ):
        project_of(tmp_path, reads_the_clock)
    scope = {}
    exec("def f(x: float) -> float: return x", scope)
    with pytest.raises(skewless.DefinitionError, match="source of `f` can't be found"):
        project_of(tmp_path, scope["f"])


def test_standard_functions_give_in_cpython_what_they_give_compiled(tmp_path):
    assert functions.levenshtein("kitten", "sitting") == 3
    assert functions.date_trunc("year", date(2024, 5, 1)) == datetime(
        2024, 1, 1, tzinfo=timezone.utc
    )
    with pytest.raises(ValueError, match="latitude"):
        functions.geohash(91, 0, 3)

    def f(x: float) -> str:
        text = "ab"[: int(x) % 3]
        lists = functions.list_sum([1, int(x)]), functions.list_max([x, 2]), functions.sqrt(x - 5)
        return f"{functions.geohash(x, 2, 4)} {functions.length(text)} {lists}"

    assert values(project_of(tmp_path, f)) == [f(x) for x in ROWS.x]


def test_classes_of_exceptions_keep_their_bases(tmp_path):
    class Bad(Exception):
        pass

    class Worse(Bad):
        pass

    def f(x: float) -> str:
        try:
            if x > 1:
                raise Worse
            return str(statistics.mean([x] * int(x)))
        except Bad:
            return "bad"
        except StatisticsError:
            return "empty"

    assert values(project_of(tmp_path, f))[:3] == ["empty", "1.0", "bad"]


def test_a_file_that_was_edited_since_its_import_is_refused(tmp_path, monkeypatch):
    text = "def f(x: float) -> float:\n    return (x\n        % 7 + 2)\n"
    (tmp_path / "edited.py").write_text(text)
    (tmp_path / "unedited.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    edited, unedited = map(importlib.import_module, ["edited", "unedited"])
    (tmp_path / "edited.py").write_text(text.replace("+", "*"))
    with pytest.raises(skewless.DefinitionError, match="has been edited"):
        project_of(tmp_path, edited.f)
    assert values(project_of(tmp_path, unedited.f))[8] == 3
