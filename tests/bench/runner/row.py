"""A row of the report: what to measure, and the figures and targets that come of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from .common import Rounds, Trial


@dataclass(frozen=True)
class Figure:
    unit: str
    more_is_better: bool = False
    ratio: float | None = None  # The target, as a multiple of the better peer's figure,
    limit: float | None = None  # or as a figure of its own.
    summary: Callable[[Sequence[float]], float] = median


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measure: Callable[[Trial], Rounds]
    figures: Sequence[Figure]  # In the order in which `measure` yields them.
    rounds: int = 3
    mayfly_only: bool = False
    by_default: bool = True
    round_share: float = 1  # Of --seconds.


def brisk(row: Row) -> Row:
    """Many short rounds, so that a shared machine's changes of speed fall on every product alike."""
    return replace(row, rounds=11, round_share=0.2)


def rates(per_second: float | None, per_cpu_second: float | None) -> list[Figure]:
    return [
        Figure("M/s", more_is_better=True, ratio=per_second),
        Figure("M/CPU-s", more_is_better=True, ratio=per_cpu_second),
        Figure("server CPU, % of a core"),  # On one node, well under 100 means that the load was the limit.
    ]
