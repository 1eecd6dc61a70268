"""Random expressions give what DuckDB gives, on synthetic rows."""

import json
import math
import random
from datetime import datetime, timedelta

import duckdb
import pyarrow as pa
import pytest

REQUEST = {"i": "int", "j": "int", "x": "float", "s": "string", "b": "bool", "t": "timestamp"}
LEAVES = {
    "I": ["i", "j", "0", "2", "7", "(-3)"],
    "F": ["x", "x", "0.5e0", "2.5e0", "(-1.25e0)"],
    "S": ["s", "s", "'a'", "'Ab-c'", "'42'"],
    "B": ["b", "b", "true", "false"],
    "T": ["t"],
}
# What takes any type, as `X`.
GENERIC = [
    "case when <B> then <X> when <B> then <X> else <X> end",
    "case <I> when <I> then <X> when 7 then <X> end",
    "if(<B>, <X>, <X>)",
    "coalesce(<X>, <X>)",
    "nullif(<X>, <X>)",
    "greatest(<X>, <X>)",
    "least(<X>, <X>, <X>)",
]
COMPARISONS = [
    "(<X> = <X>)",
    "(<X> <> <X>)",
    "(<X> < <X>)",
    "(<X> >= <X>)",
    "(<X> in (<X>, <X>))",
    "(<X> not in (<X>, null))",
    "(<X> between <X> and <X>)",
    "(<X> not between <X> and <X>)",
    "(<X> is distinct from <X>)",
    "(<X> is not distinct from <X>)",
    "(<X> is null)",
]
# Some have no brackets inside, to test precedence. `nil` makes DuckDB's '' our null.
FORMS = {
    "I": [
        "(<I> + <I> * <I> - <I>)",
        "(<I> % nullif(<I>, 0))",
        "(- <I> % 5 * 2)",
        "cast(<F> as bigint)",
        "<B>::bigint",
        "try_cast(<S> as bigint)",
        "length(<S>)",
        "levenshtein(regexp_extract('q' || <S>, '[a-z]+'), 'qab')",
        "year(<T>)",
        "day(<T>)",
        "minute(<T>)",
        "extract(month from <T>)",
        "[<I>, <I>, 5][<I>]",
        "list_position([1, <I>, 7], coalesce(<I>, 1))",
        "list_max(list_slice([3, <I>, <I>, 1], coalesce(<I>, 1), 3))",
        "list_min([<I>, <I>])",
        "sign(<F>)::bigint",
    ],
    "F": [
        "(<F> + <F> * <I>)",
        "(<I> / nullif(<I>, 0))",
        "(<F> % 1.5e0)",
        "round(<F>)",
        "round(<F>, 1)",
        "round(<F>, -1)",
        "floor(<F>)",
        "ceil(<F>)",
        "abs(<F>)",
        "<I>::double",
        "list_sum([<F>, <F>])",
        "jaro_winkler_similarity(regexp_extract('q' || <S>, '[a-z]+'), 'qabc')",
    ],
    "S": [
        "(<S> || <I> + 1 || <S>)",
        "cast(<I> as varchar)",
        "cast(<B> as varchar)",
        "cast(<F> + 0 as varchar)",
        "cast(<T> as varchar)",
        "upper(<S>)",
        "lower(<S>)",
        "nil(substr(<S>, <I> % 6))",
        "nil(substr(<S>, <I> % 6, <I> % 4))",
        "replace(<S>, 'a', <S>)",
        "nil(replace(<S>, '-', ''))",
        "nil(split_part(<S>, '-', coalesce(<I>, 1)))",
        r"nil(regexp_extract(<S>, '(\w)-(\w*)', 2))",
        "['a', <S>][<I>]",
    ],
    "B": [
        "(<B> and <B> or not <B>)",
        "(not <I> < <I> and <B> is not null)",
        "(<B> is true)",
        "(<S> like '%a_%')",
        "(<S> not like <S> || '%')",
        "(<S> ilike 'a%C')",
        "starts_with(<S>, <S>)",
        "ends_with(<S>, 'c')",
        "contains(<S>, <S>)",
        r"regexp_matches(<S>, '^\d+$|[A-Z]b')",
        "(<T> - <T> > interval '36 hours')",
        "(<I> < <F>)",
        *(form.replace("X", kind) for form in COMPARISONS for kind in "IFST"),
    ],
    "T": [
        "(<T> + interval '90 minutes')",
        "(<T> - interval 1 month)",
        "(<T> + interval '1 year 2 days')",
        "(<T> - interval (<I> % 40) day)",
        *(f"date_trunc('{part}', <T>)" for part in ["hour", "day", "week", "month", "quarter"]),
    ],
}
# Their last bits may differ, so nothing is built on them.
OUTERMOST = [
    *(f"{name}(<F>)" for name in ["sin", "cos", "tan", "atan", "radians", "degrees"]),
    *(f"{name}(abs(<F>) + 1)" for name in ["log2", "log10", "ln"]),
    *(f"{name}(<F> % 1e0)" for name in ["exp", "asin", "acos"]),
    "atan2(<F> + 0, <F> + 0)",
    "epoch(<T>)",
]


def fill(form, depth, pick):
    for kind in LEAVES:
        while f"<{kind}>" in form:
            form = form.replace(f"<{kind}>", draw(kind, depth - 1, pick), 1)
    return form


def draw(kind, depth, pick):
    if depth <= 0 or pick.random() < 0.2:
        return pick.choice(LEAVES[kind])
    form = pick.choice(GENERIC if pick.random() < 0.25 else FORMS[kind])
    return fill(form.replace("<X>", f"<{kind}>"), depth, pick)


def random_rows(pick):
    values = {
        "i": lambda: pick.randint(-9, 9),
        "j": lambda: pick.choice([0, 1, 2, 7, 31]),
        "x": lambda: pick.choice([pick.randint(-20, 20) / 4, pick.uniform(-200, 200)]),
        "s": lambda: pick.choice(["a", "Ab-c", "42", " 7", "é-ab-", "x-y-z", "a%", "1.5", "-"]),
        "b": lambda: pick.random() < 0.5,
        "t": lambda: datetime(2024, 1, 29) + timedelta(seconds=pick.randrange(64 * 86_400)),
    }
    column = lambda value: [None if pick.random() < 0.1 else value() for _ in range(60)]  # noqa: E731
    return pa.table({name: column(value) for name, value in values.items()})


@pytest.mark.parametrize("seed", range(6))
def test_random_expressions_agree_with_duckdb(define, seed):
    pick = random.Random(seed)
    rows = random_rows(pick)
    exact = [fill(form, 3, pick) for forms in FORMS.values() for form in forms]
    expressions = exact + [fill(form, 3, pick) for form in OUTERMOST]
    names = [f"e{index}" for index in range(len(expressions))]
    lines = ["[models.m]", f"features = {json.dumps(names)}"]
    lines += [f"request.{name} = '{ty}'" for name, ty in REQUEST.items()]
    for name, text in zip(names, expressions, strict=True):
        lines.append(f"derive.{name} = {json.dumps(text.replace('nil(', '('))}")
    ours = define("\n".join(lines)).dataset("m", rows)

    database = duckdb.connect()
    database.register("given", rows)
    database.sql("create macro nil(text) as nullif(text, '')")
    for name, text in zip(names, expressions, strict=True):
        expected = database.sql(f"select {text} from given").fetchall()
        for row, found, (wanted,) in zip(
            rows.to_pylist(), ours[name].to_pylist(), expected, strict=True
        ):
            if isinstance(found, datetime):
                found = found.replace(tzinfo=None)
            is_near = text not in exact and None not in (found, wanted)
            assert math.isclose(found, wanted, rel_tol=1e-12) if is_near else found == wanted, (
                text,
                row,
                found,
                wanted,
            )
