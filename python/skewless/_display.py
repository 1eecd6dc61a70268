"""How a model shows itself, in a terminal and in a notebook."""

from collections.abc import Iterable
from html import escape
from typing import Any

Summary = dict[str, Any]


def as_text(summary: Summary) -> str:
    facts = ", ".join(_facts(summary))
    cautions = "".join(f"\n  {caution}" for caution in summary["cautions"])
    return f"<skewless.Model {summary['model']!r}: {facts}{cautions}>"


def as_html(summary: Summary) -> str:
    features = sorted(summary["features"], key=lambda feature: -feature["importance"])
    parts = [
        f"<p><strong>{escape(summary['model'])}</strong>: {escape(', '.join(_facts(summary)))}</p>",
        *(f"<p>{escape(caution)}</p>" for caution in summary["cautions"]),
        _table(["fold", "trained on", "held out", "from", "metrics"], _folds(summary)),
        _table(["feature", "type", "share of gain", "splits"], map(_feature, features)),
        _table(["lookup", "table", "found", "missing", "expired"], _lookups(summary)),
        _table(["request field", "type"], summary["request"].items()),
    ]
    if summary["static_tables"]:
        names = escape(", ".join(summary["static_tables"]))
        parts.append(f"<p>These tables have no time, so they hold today's values: {names}.</p>")
    # The classes keep a notebook from reading a name with dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _facts(summary: Summary) -> list[str]:
    origin = "adopted with" if summary["adopted"] else "fitted on"
    facts = [summary["objective"], f"{summary['trees']:,} trees"]
    if summary["positive_class"] is not None:
        facts.append(f"the probability of {summary['positive_class']!r}")
    facts.append(f"{origin} {summary['rows']:,} rows")
    return facts + _metrics(summary, "" if summary["adopted"] else "held-out ")


def _metrics(fit: Summary, kind: str) -> list[str]:
    measured = {name: value for name, value in fit["metrics"].items() if value is not None}
    return [f"{kind}{name} {value:.4g}" for name, value in measured.items()]


def _feature(feature: Summary) -> list[str]:
    categories = feature["categories"]
    kind = feature["type"] if categories is None else f"{feature['type']}, {categories} categories"
    return [feature["name"], kind, f"{feature['importance']:.1%}", f"{feature['splits']:,}"]


def _folds(summary: Summary) -> Iterable[list[str]]:
    for number, fold in enumerate(summary.get("folds", []), 1):
        metrics = ", ".join(_metrics(fold, ""))
        yield [
            str(number),
            f"{fold['trained_on']:,}",
            f"{fold['held_out']:,}",
            fold["from"],
            metrics,
        ]


def _lookups(summary: Summary) -> Iterable[list[str]]:
    for alias, outcomes in summary["lookups"].items():
        total = sum(outcomes.values()) or 1
        shares = [f"{outcomes[name] / total:.1%}" for name in ("found", "missing", "expired")]
        yield [alias, summary["tables"][alias], *shares]


def _table(headings: list[str], rows: Iterable[Iterable[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return body and f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"
