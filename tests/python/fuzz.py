"""Compares an engine with the native one on random plans.

python tests/python/fuzz.py polars --plans 20000 --first-seed 0 --keep failures
"""

import argparse
import collections
import math
import sys
from pathlib import Path

import pyarrow as pa

import isoplan as ip
from random_calls import RandomCall
from random_plans import AS_OF, RandomCase, RandomChain

DRAWS = {"plans": RandomCase, "chains": RandomChain, "calls": RandomCall}
TOLERANCE = 1e-9
# What the engines must agree on about a step, when no approximate value has a part in it.
EVIDENCE = ("new_shape", "output_hash", "dropped", "new_nulls", "join")


def attempt(case, plan, **options):
    try:
        return plan.process(case.inputs(plan), as_of=AS_OF, seed=1, **options)
    except ip.Error as error:
        return error


def reference(case):
    """The plan up to its first approximate step, and what the native engine makes of it."""
    for plan in case.stages[1:] or case.stages:
        outcome = attempt(case, plan)
        if isinstance(outcome, ip.Error) or approximate_in(outcome[1]):
            break
    return plan, outcome


def approximate_in(protocol):
    steps = protocol.to_dict()["steps"]
    return steps[-1].get("approximate", []) if steps else []


def is_close(a, b, *, has_extremes):
    if a is None or b is None:
        return a is b
    # Beside extremes, cancellation and overflow depend on the order of a float sum.
    if has_extremes or not isinstance(a, float):
        return True
    if math.isnan(a) or math.isnan(b):
        return math.isnan(a) and math.isnan(b)
    return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def first_difference(expected, actual, name):
    for row in range(min(len(expected), len(actual))):
        ours, theirs = (table.slice(row, 1) for table in (expected, actual))
        if ip.frame_hash(ours.select([name])) != ip.frame_hash(theirs.select([name])):
            cells = [str(column) for column in ours.columns]
            return f"column {name!r}, row {row}: got {theirs[name]} in {' '.join(cells)}"
    return f"expected {len(expected)} rows, got {len(actual)}"


def compare_tables(case, expected, actual, approximate, *, ordered):
    if expected.schema != actual.schema:
        return f"columns: expected {expected.schema}, got {actual.schema}"
    if approximate == "rows":
        return None
    exact = [name for name in expected.column_names if name not in approximate]
    digest = ip.order_hash if ordered else ip.frame_hash

    def differ(names):
        return digest(expected.select(names)) != digest(actual.select(names))

    if differ(exact):
        name = next((name for name in exact if differ([name])), None)
        return first_difference(expected, actual, name) if name else "rows"
    for name in approximate if ordered else []:
        if pa.types.is_floating(expected[name].type):
            pairs = zip(expected[name].to_pylist(), actual[name].to_pylist(), strict=True)
            for row, (a, b) in enumerate(pairs):
                if not is_close(a, b, has_extremes=case.has_extremes):
                    return f"column {name!r}, row {row}: expected {a}, got {b}"
    return None


def compare_steps(expected, actual):
    for ours, theirs in zip(expected.to_dict()["steps"], actual.to_dict()["steps"], strict=True):
        approximate = ours.get("approximate")
        for key in () if approximate == "rows" else ("exact_hash",) if approximate else EVIDENCE:
            if ours.get(key) != theirs.get(key):
                return f"{key} of step {ours['step']}: expected {ours[key]}, got {theirs.get(key)}"
    return None


def check(engine, seed, *, ordered=True, draw=RandomCase):
    """The case, its plan, and a verdict: same, same error, refused, or the difference."""
    case = draw(seed)
    plan, expected = reference(case)
    # Without an audit, an engine may skip the error in a value that nothing needs.
    audited = isinstance(expected, ip.Error) or seed % 2 == 0
    actual = attempt(case, plan, engine=engine, audit="steps" if audited else "off", optimize=True)
    if isinstance(actual, ip.Error) and actual.diagnostics[0].code == "engine_limit":
        return case, plan, "refused"
    if isinstance(expected, ip.Error) or isinstance(actual, ip.Error):
        agree = type(expected) is type(actual)
        shown = [each if isinstance(each, ip.Error) else "a table" for each in (expected, actual)]
        agree = agree and expected.diagnostics[0].step == actual.diagnostics[0].step
        return case, plan, "same error" if agree else f"expected {shown[0]}, got {shown[1]}"
    approximate = approximate_in(expected[1])
    difference = compare_tables(case, expected[0], actual[0], approximate, ordered=ordered)
    if audited and not difference:
        difference = compare_steps(expected[1], actual[1])
    return case, plan, difference or "same"


def keep(folder, seed, case, plan):
    place = folder / str(seed)
    place.mkdir(parents=True, exist_ok=True)
    plan.to_json(place / "plan.json")
    for name, table in case.inputs(plan).items():
        with pa.ipc.new_file(place / f"{name}.arrow", table.schema) as writer:
            writer.write_table(table)


def fuzz(engine, seeds, folder, *, ordered=True, draw=RandomCase):
    """Counts the verdicts. Prints each difference, and keeps its plan and inputs in the folder."""
    counts = collections.Counter()
    for seed in seeds:
        case, plan, verdict = check(engine, seed, ordered=ordered, draw=draw)
        if verdict not in {"same", "same error", "refused"}:
            keep(folder, seed, case, plan)
            steps = " ".join(plan.to_python().partition("plan =")[2].split())
            print(f"seed {seed}: {' '.join(verdict.split())[:600]}\n  {steps}", flush=True)
            verdict = "different"
        counts[verdict] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine")
    parser.add_argument("--plans", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path("failures"), help="a folder")
    parser.add_argument("--draw", choices=DRAWS, default="plans")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.plans)
    counts = fuzz(
        options.engine,
        seeds,
        options.keep,
        ordered=options.engine in {"polars", "pandas"},
        draw=DRAWS[options.draw],
    )
    print(dict(counts))
    return counts["different"] > 0


if __name__ == "__main__":
    sys.exit(main())
