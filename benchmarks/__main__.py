"""Times isoplan against the fastest peer of each workload, with equal results checked."""

import argparse
import json
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

import isoplan
from benchmarks import chart, measurement, ratios
from benchmarks.parts import PARTS, Choices


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"by default, all of: {', '.join(PARTS)}")
    add("--only", default="", metavar="PATTERN", help="select workloads by name")
    add("--rows", type=int, help="instead of each workload's own size")
    add("--tables", nargs="+", metavar="KIND", help="arrow, polars or pandas")
    add("--audit", nargs="+", metavar="LEVEL")
    add("--json", type=Path, metavar="FILE", help="write every measurement there")
    add("--load", type=Path, nargs="+", metavar="FILE", help="take those instead of measuring")
    add("--chart", type=Path, metavar="FILE", help="draw the plans' ratios as SVG")
    add("--check", action="store_true", help=f"fail on a regression against {ratios.STORED.name}")
    add("--store", action="store_true", help="store these ratios there")
    options = parser.parse_args()
    for unknown in set(options.parts) - set(PARTS):
        parser.error(f"no part is named {unknown}")
    return options


def machine() -> dict[str, str]:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": models[0] if models else platform.machine(),
        "cores": str(len(os.sched_getaffinity(0))),
        "python": platform.python_version(),
        "isoplan": isoplan.__version__,
        **{name: version(name) for name in ("pyarrow", "polars", "duckdb", "pandas")},
    }


def main() -> None:
    options = parse_arguments()
    choices = Choices(options.only, options.rows, options.tables, options.audit)
    found = [each for path in options.load or [] for each in measurement.read(path)]
    for part in [] if options.load else options.parts or PARTS:
        print(f"== {part}")
        for contest in PARTS[part](choices):
            print(measurement.line_of(contest), flush=True)
            found += contest
    print("== speed over the fastest peer", *ratios.summary(found), sep="\n")

    if options.json:
        measurement.write(found, machine(), options.json)
    if options.chart:
        options.chart.write_text(chart.svg(found))
    if options.check:
        faults = list(ratios.regressions(found, json.loads(ratios.STORED.read_text())))
        if faults or not found:
            sys.exit("\n".join(faults) or "Nothing was measured")
    if options.store:
        ratios.store(found)


if __name__ == "__main__":
    main()
