"""Draws the headline ratios. Usage: chart.py RESULTS.json OUT.svg."""

import json
import sys
from html import escape
from math import ceil, floor, log10
from pathlib import Path
from typing import Any

WIDTH, LEFT, RIGHT, TOP, STEP = 780, 270, 60, 44, 36
# Mid tones and no background, to read on light and dark pages alike.
TEXT, AHEAD, BEHIND = "#768390", "#2f81f7", "#d1752b"
TITLE = "Times as fast as the peer, on the same work (log scale)"


def text(x: float, y: float, words: str, anchor: str, size: int = 13, weight: int = 400) -> str:
    style = f'text-anchor="{anchor}" font-size="{size}" font-weight="{weight}"'
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def draw(rows: list[dict[str, Any]]) -> str:
    powers = [0.0, *(log10(row["ratio"]) for row in rows)]
    low, high = min(powers), max(1.0, *powers)
    bottom = TOP + STEP * len(rows)

    def x(power: float) -> float:
        return LEFT + (power - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    shapes = [text(LEFT, 22, TITLE, "start", 14, 600)]
    for power in range(ceil(low), floor(high) + 1):
        shapes.append(
            f'<path d="M{x(power):.1f} {TOP - 6}V{bottom}" stroke="{TEXT}" opacity=".3"/>'
        )
        shapes.append(text(x(power), bottom + 16, f"{10**power:g}x", "middle", 11))
    for index, row in enumerate(rows):
        y, ratio = TOP + STEP * index, row["ratio"]
        start, end = sorted([x(0), x(log10(ratio))])
        box = f'x="{start:.1f}" y="{y + 4}" width="{end - start:.1f}" height="20" rx="2"'
        shapes += [
            text(LEFT - 12, y + 12, row["work"], "end", weight=600),
            text(LEFT - 12, y + 26, row["peer_name"], "end", 11),
            f'<rect {box} fill="{AHEAD if ratio >= 1 else BEHIND}"/>',
            text(end + 6, y + 19, f"{ratio:.{0 if ratio >= 10 else 1}f}x", "start", weight=600),
        ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 26}" '
        f'width="{WIDTH}" role="img" font-family="system-ui, sans-serif" fill="{TEXT}">'
    )
    return "\n".join([opening, f"<title>{TITLE}</title>", *shapes, "</svg>\n"])


if __name__ == "__main__":
    parts = json.loads(Path(sys.argv[1]).read_text())
    headlines = [row for rows in parts.values() for row in rows if row["is_headline"]]
    Path(sys.argv[2]).write_text(draw(headlines))
