"""Runs a file's transforms in CPython on seeded arguments, and prints what they give as JSON.

Its text comes on standard input. A string among its `TEXTS` is a likely argument.
"""

import ast
import inspect
import json
import random
import re
import resource
import sys
import types
import typing
import warnings
from datetime import UTC, date, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
TEXTS = [
    "a",
    "Hello, World",
    "  two  words ",
    "12",
    "-3.5",
    "é",
    "Straße ǅ 東京 🙂",
    "A-b_c",
    "x" * 40,
]
# Their last bits may differ.
INEXACT = re.compile(
    r"(a|arc)?(sin|cos|tan)[h2]?|exp(2|m1)?|log(2|10|1p)?|pow(er)?|hypot|dist|erfc?|l?gamma|cbrt"
    r"|geometric_mean|dot|norm"
)
seen = set()


def watch(value, is_inexact):
    if type(value) is int and not -(2**63) <= value < 2**63:
        seen.add("wide")
        if value.bit_length() > 10_000:
            # A loop that squares it would fill the memory.
            raise MemoryError
    if is_inexact and type(value) is not int:
        seen.add("inexact")
    return value


class Watched(ast.NodeTransformer):
    """Passes each value that is computed through `watch`."""

    def watched(self, node, is_inexact=False):
        arguments = [self.generic_visit(node), ast.Constant(is_inexact)]
        return ast.copy_location(ast.Call(ast.Name("_watch", ast.Load()), arguments, []), node)

    def visit_BinOp(self, node):
        return self.watched(node, isinstance(node.op, ast.Pow | ast.MatMult))

    def visit_UnaryOp(self, node):
        return self.watched(node)

    def visit_Call(self, node):
        return self.watched(
            node, bool(INEXACT.fullmatch(getattr(node.func, "attr", getattr(node.func, "id", ""))))
        )

    def visit_AugAssign(self, node):
        result = ast.parse(ast.unparse(node.target)).body[0].value
        return [
            self.generic_visit(node),
            ast.Expr(self.watched(result, isinstance(node.op, ast.Pow))),
        ]

    def visit_match_case(self, node):
        node.body = self.generic_visit(ast.Module(node.body, [])).body
        return node


def without_none(annotation):
    members = typing.get_args(annotation)
    if type(None) in members:
        return next(member for member in members if member is not type(None)), True
    return annotation, False


def argument(rng, annotation, texts):
    annotation, is_optional = without_none(annotation)
    if is_optional and rng.random() < 0.2:
        return None
    if annotation is bool:
        return rng.random() < 0.5
    if annotation is int:
        size = rng.choice([3, 3, 12, 12, 12, 100, 100, 10**4, 10**9, 2**53, 2**63])
        return rng.randrange(-size // 3, size)
    if annotation is float:
        odd = [0.0, -0.0, 0.5, 1.0, 2.5, -1.5, 2.675, 1e-7, 1e16, 1e22, -1e300, float("inf")]
        usual = rng.uniform(-0.3, 1) * rng.choice([1, 10, 80, 1000])
        return rng.choice([rng.choice(odd), usual, usual, round(usual, 2), float(round(usual))])
    if annotation is str:
        text = rng.choice(texts)
        cut = rng.randrange(len(text))
        return rng.choice([text, text, text, text[cut:], text[:cut] + rng.choice(texts)])
    if annotation in (datetime, date):
        # Half are near a night on which New York or Paris changes its clocks.
        night = rng.choice([1710054000, 1730613600, 1711846800, 1729990800])
        second = rng.choice(
            [rng.randrange(-(10**9), 4 * 10**9), night + rng.randrange(-9000, 9000)]
        )
        moment = EPOCH + timedelta(
            seconds=second, microseconds=rng.choice([0, rng.randrange(10**6)])
        )
        return moment if annotation is datetime else moment.date()
    item = (typing.get_args(annotation) or [float])[0]
    items = [argument(rng, item, texts) for _ in range(rng.choice([0, 1, 2, 3, 3, 3, 3, 3, 8, 20]))]
    return items if typing.get_origin(annotation) is list else sys.modules["numpy"].array(items)


def cell(value, annotation):
    """As a column holds it. A float is text, since JSON has no infinity."""
    annotation, _ = without_none(annotation)
    if value is None or (annotation is float and value != value):
        return None
    if annotation in (datetime, date):
        moment = (
            value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        )
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // MICROSECOND
    if annotation is float:
        return repr(float(value))
    if annotation in (bool, int, str):
        return annotation(value) if annotation is not str else value or None
    return [cell(item, (typing.get_args(annotation) or [float])[0]) for item in value]


def case(rng, function, texts):
    annotations = typing.get_type_hints(function)
    parameters = [annotations[name] for name in inspect.signature(function).parameters]
    arguments = [argument(rng, annotation, texts) for annotation in parameters]
    outcome = {"arguments": list(map(cell, arguments, parameters))}
    seen.clear()
    try:
        result = watch(function(*arguments), False)
    except Exception as error:
        outcome["raises"] = (
            "PatternError" if type(error).__name__ == "error" else type(error).__name__
        )
    else:
        if "wide" not in seen or type(result) is not int or -(2**63) <= result < 2**63:
            outcome["gives"] = cell(result, annotations["return"])
        else:
            outcome["raises"] = "64 bits"
    return outcome | {"is_wide": "wide" in seen, "is_inexact": "inexact" in seen}


def main():
    transforms = []
    sys.modules["skewless"] = types.SimpleNamespace(
        transform=lambda it: transforms.append(it) or it
    )
    warnings.simplefilter("ignore")
    tree, names = (
        Watched().visit(ast.parse(sys.stdin.read())),
        {"_watch": watch, "__name__": "file"},
    )
    exec(compile(ast.fix_missing_locations(tree), "file", "exec"), names)
    if "numpy" not in sys.modules and sys.platform == "linux":
        # A random program may grow a value without end. Such rows are left out.
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    rng, texts = random.Random(1), list(names.get("TEXTS", [])) * 3 + TEXTS
    cases = {
        it.__name__: [case(rng, it, texts) for _ in range(int(sys.argv[1]))] for it in transforms
    }
    for own in cases.values():
        own[:] = [it for it in own if it.get("raises") != "MemoryError"]
    json.dump(cases, sys.stdout)


main()
