"""Sums measurements up, and compares them with the stored ratios."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from benchmarks.measurement import Measurement

STORED = Path(__file__).with_name("ratios.json")
# The share of its stored ratio that a result may fall to. One timing is noisier than a mean.
LEAST_OF_ONE, LEAST_OF_MEAN = 0.6, 0.85


def by_series(measurements: list[Measurement]) -> dict[str, list[Measurement]]:
    series = defaultdict(list)
    for each in measurements:
        series[f"{each.part}, {each.contestant}"].append(each)
    return series


def summary(measurements: list[Measurement]) -> Iterator[str]:
    for name, series in by_series(measurements).items():
        worst = min(series, key=lambda each: each.ratio)
        slow = sum(each.ratio < 0.8 for each in series)
        yield (
            f"{name:<46} mean {geometric_mean(each.ratio for each in series):6.2f}x"
            f"  {slow:3} of {len(series):3} under 0.8x  worst {worst.ratio:5.2f}x {worst.workload}"
        )


def store(measurements: list[Measurement]) -> None:
    """Replaces the ratios of what was measured, and keeps the others."""
    stored = json.loads(STORED.read_text())
    stored |= {each.key: float(f"{each.ratio:.3g}") for each in measurements}
    STORED.write_text(json.dumps(stored, indent=0) + "\n")


def regressions(measurements: list[Measurement], stored: dict[str, float]) -> Iterator[str]:
    for name, series in by_series(measurements).items():
        shares = {each.key: each.ratio / stored[each.key] for each in series if each.key in stored}
        if not shares:
            yield f"{name}: no ratio is stored"
            continue
        for key, share in shares.items():
            if share < LEAST_OF_ONE:
                yield f"{key}: {share:.0%} of the stored {stored[key]}x"
        if (mean := geometric_mean(shares.values())) < LEAST_OF_MEAN:
            yield f"{name}: {mean:.0%} of the stored ratios, as a geometric mean"
