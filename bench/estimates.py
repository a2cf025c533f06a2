"""The benchmark's arithmetic."""

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Estimate(NamedTuple):
    value: float
    margin: float  # half the width of the 95% interval


def student_t(degrees: int) -> float:
    """The 97.5% quantile, to 1% from four degrees of freedom on."""
    return 1.96 + 2.4 / degrees + 3.2 / degrees**2


def slowdown(treated: Sequence[float], plain: Sequence[float]) -> Estimate:
    """Of paired times. A ratio of sums, because a median would hide a cost that is rarely paid."""
    ratio = sum(treated) / sum(plain)
    residuals = [a - ratio * b for a, b in zip(treated, plain, strict=True)]
    error = statistics.stdev(residuals) / math.sqrt(len(plain)) / statistics.fmean(plain)
    return Estimate(ratio - 1, student_t(len(plain) - 1) * error)


def median_slowdown(treated: Sequence[float], plain: Sequence[float]) -> float:
    return statistics.median(a / b for a, b in zip(treated, plain, strict=True)) - 1


def median(values: Sequence[float]) -> Estimate:
    """The interval comes from ranks, so it assumes nothing about the tails."""
    ordered = sorted(values)
    outside = max(0, round(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))) - 1)
    return Estimate(statistics.median(ordered), (ordered[-1 - outside] - ordered[outside]) / 2)


def trimmed_mean(values: Sequence[float]) -> float:
    """Without the lowest and the highest tenth."""
    cut = len(values) // 10
    return statistics.fmean(sorted(values)[cut : len(values) - cut])


def quartiles(values: Sequence[float]) -> tuple[float, float]:
    ordered = sorted(values)
    return ordered[len(ordered) // 4], ordered[-1 - len(ordered) // 4]


def differences(treated: Sequence[float], plain: Sequence[float]) -> list[float]:
    return [a - b for a, b in zip(treated, plain, strict=True)]


def gaps_by_name(ours: Mapping[str, float], reference: Mapping[str, float]) -> dict[str, float]:
    """Our total less the reference's, over the reference's grand total; the largest first."""
    whole = sum(reference.values())
    gaps = {
        name: (ours.get(name, 0) - reference.get(name, 0)) / whole for name in {*ours, *reference}
    }
    return dict(sorted(gaps.items(), key=lambda gap: (-abs(gap[1]), gap[0])))


def error_by_name(ours: Mapping[str, float], reference: Mapping[str, float]) -> float:
    """One kernel that reads high cannot make up for another that reads low."""
    return sum(map(abs, gaps_by_name(ours, reference).values()))
