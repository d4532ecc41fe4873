"""The chart in docs/performance.md: each plan's speed over its fastest peer, on a log scale."""

import html
import math

from benchmarks.measurement import Measurement

SERIES = {
    "isoplan arrow off": ("audit off", "#8a94a6"),
    "isoplan arrow steps": ("audited", "#1f6feb"),
}
TICKS = (0.0625, 0.125, 0.25, 0.5, 1, 2, 4, 8)
LEFT, WIDTH, ROW = 250, 480, 15


def place(ratio: float) -> float:
    kept = min(max(ratio, TICKS[0]), TICKS[-1])
    return round(LEFT + WIDTH * math.log(kept / TICKS[0], TICKS[-1] / TICKS[0]), 1)


def text(x: float, y: float, words: str, more: str = 'text-anchor="end"') -> str:
    return f'<text x="{x}" y="{y + 4}" {more}>{html.escape(words)}</text>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>'


def svg(measurements: list[Measurement]) -> str:
    shapes, y = [], 3 * ROW
    for i, (label, colour) in enumerate(SERIES.values()):
        shapes += [dot(LEFT + 100 * i, ROW, colour), text(LEFT + 100 * i + 9, ROW, label, "")]
    for part in ("cleaning", "relational"):
        y += ROW
        shapes.append(text(LEFT - 10, y, f"{part} plans", 'text-anchor="end" font-weight="bold"'))
        ratios: dict[str, dict[str, float]] = {}
        for each in measurements:
            if each.part == part and each.contestant in SERIES:
                ratios.setdefault(each.workload, {})[each.contestant] = each.ratio
        for name, found in sorted(ratios.items(), key=lambda entry: -max(entry[1].values())):
            y += ROW
            start, end = place(min(found.values())), place(max(found.values()))
            shapes += [text(LEFT - 10, y, name), f'<path d="M{start} {y}H{end}" stroke="#c8ced8"/>']
            shapes += [dot(place(ratio), y, SERIES[who][1]) for who, ratio in found.items()]
        y += ROW
    grid = []
    for tick in TICKS:
        colour = "#24292f" if tick == 1 else "#e6e9ee"
        grid.append(f'<path d="M{place(tick)} {3.5 * ROW}V{y}" stroke="{colour}"/>')
        grid.append(text(place(tick), 2.7 * ROW, f"{tick}x", 'text-anchor="middle"'))
    size = f'width="{LEFT + WIDTH + 30}" height="{y + ROW}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    )
    return "\n".join([head, f'<rect {size} fill="white"/>', *grid, *shapes, "</svg>\n"])
