"""Prints figures beside their targets as they come, and keeps them for the JSON file."""

import contextlib
import json
import traceback
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from estimates import Estimate

# What a value is divided by, and its decimals. Values are fractions, nanoseconds or bytes.
UNITS = {
    "%": (0.01, 2),
    "×": (1, 2),
    "ns": (1, 0),
    "µs": (1e3, 2),
    "ms": (1e6, 2),
    "B": (1, 1),
    "MiB": (2**20, 1),
    "": (1, 0),
}


class BenchError(Exception):
    """A failure whose message says enough."""


class Unavailable(BenchError):
    """This machine lacks what a part needs, which is a failure only if it was asked for."""


def show(value: float, unit: str) -> str:
    size, decimals = UNITS[unit]
    return f"{value / size:,.{decimals}f}{'' if unit in ('%', '×', '') else ' '}{unit}"


@dataclass
class Figure:
    part: str
    case: str
    label: str
    value: float
    unit: str
    margin: float | None
    detail: str
    limit: float | None
    either_way: bool

    def verdict(self) -> str:
        if self.limit is None:
            return ""
        excess = (abs(self.value) if self.either_way else self.value) - self.limit
        doubt = ", within the noise" if abs(excess) < (self.margin or 0) else ""
        target = f"{'within' if self.either_way else 'at most'} {show(self.limit, self.unit)}"
        return f"[{target}: {'MISSED' if excess > 0 else 'met'}{doubt}]"

    def reading(self) -> str:
        margin = "" if self.margin is None else f" ± {show(self.margin, self.unit)}"
        return f"{show(self.value, self.unit):>11}{margin}"


class Results:
    def __init__(self, setup: dict[str, Any]) -> None:
        self.setup = setup
        self.figures: list[Figure] = []
        self.samples: dict[str, Any] = {}
        self.failures: list[str] = []
        self._part = self._case = ""

    @contextlib.contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Reports a failure and goes on, so that one broken step does not cost the others."""
        try:
            yield
        except Exception as error:
            text = str(error) if isinstance(error, BenchError) else traceback.format_exc()
            print(f"  FAILED: {what}: {text}", flush=True)
            self.failures.append(what)

    @contextlib.contextmanager
    def part(self, name: str, title: str) -> Iterator[None]:
        self._part, self._case = name, ""
        print(f"\n== {name}: {title}", flush=True)
        with self.attempt(name):
            yield

    @contextlib.contextmanager
    def case(self, name: str) -> Iterator[None]:
        self._case = name
        print(name, flush=True)
        with self.attempt(f"{self._part}, {name}"):
            yield

    def figure(
        self,
        label: str,
        value: float | Estimate,
        unit: str,
        detail: str = "",
        *,
        limit: float | None = None,
        either_way: bool = False,
    ) -> None:
        middle, margin = value if isinstance(value, Estimate) else (value, None)
        figure = Figure(
            self._part, self._case, label, middle, unit, margin, detail, limit, either_way
        )
        self.figures.append(figure)
        columns = (f"  {label:<32}{figure.reading()}", figure.verdict(), detail)
        print("  ".join(filter(None, columns)), flush=True)

    def note(self, text: str) -> None:
        print(f"    {text}", flush=True)

    def keep(self, name: str, samples: object) -> None:
        self.samples["/".join(filter(None, (self._part, self._case, name)))] = samples

    def print_verdicts(self) -> None:
        targets = [figure for figure in self.figures if figure.limit is not None]
        missed = [figure for figure in targets if "MISSED" in figure.verdict()]
        print(f"\n== {len(targets) - len(missed)} of {len(targets)} targets met")
        for figure in missed:
            where = ", ".join(filter(None, (figure.part, figure.case, figure.label)))
            print(f"  {where}: {figure.reading().strip()}  {figure.verdict()}")
        for what in self.failures:
            print(f"  FAILED: {what}")

    def save(self, file: Path) -> None:
        figures = [asdict(figure) for figure in self.figures]
        saved = {"figures": figures, "failures": self.failures, "samples": self.samples}
        file.write_text(json.dumps(self.setup | saved) + "\n")
