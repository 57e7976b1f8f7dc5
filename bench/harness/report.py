"""Medians, targets and the table."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

HEADER = "| Measure | Figure | Peer | Peer's figure | Ratio | Target | Result |\n|---|--:|---|--:|--:|---|---|"


def interleave(contenders: Mapping[str, Callable[[], T]], runs: int = 3) -> dict[str, list[T]]:
    """Runs the contenders in turn, so that a noisy moment does not fall on one alone."""
    rounds = [{name: measure() for name, measure in contenders.items()} for _ in range(runs)]
    return {name: [results[name] for results in rounds] for name in contenders}


def medians(results: Mapping[str, list[T]], figure: Callable[[T], float]) -> dict[str, float]:
    """Each contender's median of one figure."""
    return {name: statistics.median(map(figure, runs)) for name, runs in results.items()}


@dataclass(frozen=True)
class AtLeast:
    bound: float
    of_ratio: bool = False
    """Whether it bounds the ratio to the peer, or the figure itself."""


@dataclass(frozen=True)
class AtMost:
    bound: float
    of_ratio: bool = False


@dataclass(frozen=True)
class Row:
    """One line of the table. A ratio above 1 always means that we are ahead."""

    measure: str
    figure: float
    unit: str
    peer: str = ""
    peer_figure: float | None = None
    lower_is_better: bool = False
    target: AtLeast | AtMost | None = None

    @property
    def ratio(self) -> float | None:
        if not self.figure or not self.peer_figure:
            return None
        return self.peer_figure / self.figure if self.lower_is_better else self.figure / self.peer_figure

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        value = self.ratio if self.target.of_ratio else self.figure
        if value is None:
            return False
        return value >= self.target.bound if isinstance(self.target, AtLeast) else value <= self.target.bound

    def markdown(self) -> str:
        target = ""
        if self.target:
            bound = f"{self.target.bound:g}x" if self.target.of_ratio else self._amount(self.target.bound)
            target = f"at {'least' if isinstance(self.target, AtLeast) else 'most'} {bound}"
        cells = [
            self.measure,
            self._amount(self.figure),
            self.peer,
            "" if self.peer_figure is None else self._amount(self.peer_figure),
            "" if self.ratio is None else f"{self.ratio:.2f}x",
            target,
            {None: "", True: "met", False: "**missed**"}[self.met],
        ]
        return f"| {' | '.join(cells)} |"

    def _amount(self, figure: float) -> str:
        number = f"{figure:,.0f}" if abs(figure) >= 100 else f"{figure:.3g}"
        return f"{number} {self.unit}".strip()
