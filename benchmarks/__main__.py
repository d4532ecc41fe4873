"""Times workloads against the fastest peer."""

import argparse
import re

from benchmarks import contest
from benchmarks.contestants import PEERS, TABLE_KINDS, Contestants
from benchmarks.workloads import GROUPS, workloads_of


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("--only", default="", help="a pattern that selects workloads by name")
    parser.add_argument("--rows", type=int, help="instead of each workload's own size")
    parser.add_argument("--tables", nargs="+", choices=TABLE_KINDS, default=["arrow"])
    parser.add_argument("--audit", nargs="+", default=["off", "steps"])
    options = parser.parse_args()
    ours = [f"isoplan {kind} {audit}" for kind in options.tables for audit in options.audit]
    for workload in workloads_of(options.group):
        if re.search(options.only, workload.name):
            tables = workload.tables(options.rows or workload.rows)
            seconds = contest.contest(Contestants(workload, tables), ours)
            peer = min((name for name in PEERS if name in seconds), key=seconds.__getitem__)
            cells = (
                f"{name.removeprefix('isoplan ')} {seconds[name] * 1e3:8.3f}"
                f" {seconds[peer] / seconds[name]:5.2f}x"
                for name in ours
            )
            print(f"{workload.name:<40} {peer:<16} {seconds[peer] * 1e3:8.3f} ms", *cells, sep="  ")


if __name__ == "__main__":
    main()
