"""The Markdown table."""

import math
from collections.abc import Iterable, Iterator

from .common import Trial
from .row import Figure, Row

Samples = list[tuple[float, ...]]  # One product's figures, round by round.


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _number(value: float | None) -> str:
    if value is None:
        return ""
    if math.isinf(value):
        return "over 10 s"  # Only an event that never came is infinitely late.
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _judge(figure: Figure, ours: float | None, peers: list[float]) -> tuple[str, str, str]:
    """Returns the ratio to the better peer, the target and the verdict."""
    best = (max if figure.more_is_better else min)(peers, default=None)
    ratio = ours / best if ours is not None and best else None
    sign = ">=" if figure.more_is_better else "<="
    if figure.ratio is not None:
        value, goal, target = ratio, figure.ratio, f"{sign} {figure.ratio}x"
    elif figure.limit is not None:
        value, goal, target = ours, figure.limit, f"{sign} {figure.limit}"
    else:
        value, goal, target = None, 0, ""
    verdict = ""
    if value is not None:
        verdict = "met" if (value >= goal if figure.more_is_better else value <= goal) else "**missed**"
    is_compared = figure.more_is_better or figure.ratio is not None
    return f"{ratio:.2f}x" if ratio is not None and is_compared else "", target, verdict


def header(trials: list[Trial]) -> str:
    names = ["Row", "Figure", *(trial.name for trial in trials), "Ratio", "Target", "Result"]
    return _line(names) + "\n" + _line("---" for _ in names)


def lines(row: Row, results: list[Samples]) -> Iterator[str]:
    """Mayfly's samples come first. A product that sat the row out has none."""
    for index, figure in enumerate(row.figures):
        values = [figure.summary([s[index] for s in samples]) if samples else None for samples in results]
        peers = [value for value in values[1:] if value is not None]
        title = "" if index else row.title
        yield _line([title, figure.unit, *map(_number, values), *_judge(figure, values[0], peers)])
