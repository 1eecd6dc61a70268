"""Checks that answers agree, prints the rows of a comparison, and records them."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from harness.settings import RESULTS

# Peers add floats in another order and use another libm, which moves the last few digits. A wrong
# row, window edge or leaf moves the first few.
TOLERANCE = 1e-9


def check_agreement(what: str, ours: Any, theirs: Any) -> None:
    np.testing.assert_equal(np.shape(ours), np.shape(theirs), err_msg=what)
    np.testing.assert_allclose(ours, theirs, rtol=TOLERANCE, atol=TOLERANCE, err_msg=what)


@dataclass
class Row:
    work: str
    unit: str
    ours: float
    peer_name: str = ""
    peer: float | None = None
    # The least ratio that will do, or the most that `ours` may be.
    target: float | None = None
    limit: float | None = None
    note: str = ""
    is_headline: bool = False

    @property
    def ratio(self) -> float | None:
        """Above 1, Skewless is ahead."""
        if self.peer is None:
            return None
        return self.ours / self.peer if self.unit.endswith("/s") else self.peer / self.ours

    @property
    def is_met(self) -> bool | None:
        if self.limit is not None:
            return self.ours <= self.limit
        if self.target is None or self.ratio is None:
            return None
        return self.ratio >= self.target

    def cells(self) -> list[str]:
        target = f"{self.target:g}x" if self.target else ""
        return [
            self.work,
            self.amount(self.ours),
            self.amount(self.peer),
            self.peer_name,
            "" if self.ratio is None else f"{self.ratio:.2f}x",
            self.amount(self.limit) or target,
            {True: "met", False: "MISSED", None: ""}[self.is_met],
            self.note,
        ]

    def amount(self, value: float | None) -> str:
        if value is None:
            return ""
        return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"


class Report:
    LINE = "  {:42}{:>17}{:>17} {:20}{:>8}{:>8} {:7}{}"

    def __init__(self, part: str) -> None:
        self.part = part
        self.rows: list[Row] = []
        print(part)
        self.show(["work", "ours", "peer", "", "ratio", "target", "", ""])

    def add(self, row: Row) -> None:
        self.rows.append(row)
        self.show(row.cells())

    def show(self, cells: list[str]) -> None:
        print(self.LINE.format(*cells).rstrip(), flush=True)

    def save(self) -> None:
        """Replaces this part's rows, and keeps those of the others."""
        parts = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        parts[self.part] = [
            asdict(row) | {"ratio": row.ratio, "is_met": row.is_met} for row in self.rows
        ]
        RESULTS.write_text(json.dumps(parts, indent=2))
