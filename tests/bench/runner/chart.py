"""Draws the speed rows of the performance page, so that each figure is written once.

Usage: python3 tests/bench/runner/chart.py <docs/performance.md >docs/speed.svg
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

HEADING = "| Workload | Mayfly | Redis | Valkey | Ratio | Target |"
LABEL_WIDTH, PLOT_WIDTH, ROW_HEIGHT, MARGIN = 440, 400, 24, 44
MET, MISSED, INK, GRID = "#2b7a9b", "#d9822b", "#222", "#ddd"


@dataclass(frozen=True)
class Bar:
    label: str
    ratio: float
    target: float


def read_bars(page: str) -> Iterator[Bar]:
    for table in page.split("\n\n"):
        if table.startswith(HEADING):
            for line in table.strip().splitlines()[2:]:
                label, *_, ratio, target = (cell.strip() for cell in line.strip("|").split("|"))
                yield Bar(label.replace("`", ""), float(ratio), float(target.partition(",")[0]))


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'


def draw(bars: list[Bar]) -> Iterator[str]:
    most = math.ceil(max(bar.ratio for bar in bars))
    scale, bottom = PLOT_WIDTH / most, MARGIN + len(bars) * ROW_HEIGHT
    width, height = LABEL_WIDTH + PLOT_WIDTH + MARGIN, bottom + MARGIN / 2 + 8
    look = f'width="{width}" height="{height:.0f}" font-family="sans-serif" font-size="12" fill="{INK}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {look}>'
    yield _box(0, 0, width, height, "white")
    yield _text(
        width / 2,
        24,
        "Mayfly's speed, as a multiple of the better peer's. A tick marks the target.",
        "middle",
    )
    for multiple in range(most + 1):
        yield _box(LABEL_WIDTH + multiple * scale, MARGIN, 1, bottom - MARGIN, GRID)
        yield _text(LABEL_WIDTH + multiple * scale, bottom + 16, f"{multiple}x", "middle")
    for index, bar in enumerate(bars):
        top = MARGIN + index * ROW_HEIGHT
        yield _text(LABEL_WIDTH - 8, top + 16, bar.label, "end")
        yield _box(LABEL_WIDTH, top + 5, bar.ratio * scale, 14, MET if bar.ratio >= bar.target else MISSED)
        yield _box(LABEL_WIDTH + bar.target * scale, top + 2, 2, 20, INK)
        yield _text(
            LABEL_WIDTH + max(bar.ratio, bar.target) * scale + 8, top + 16, f"{bar.ratio:.2f}", "start"
        )
    yield "</svg>"


if __name__ == "__main__":
    print(*draw(list(read_bars(sys.stdin.read()))), sep="\n")
