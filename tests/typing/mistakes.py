"""Mistakes that types must catch. Strict mypy fails on an `ignore` that it did not need."""

from typing import assert_type

import isoplan as ip
from isoplan import Plan, col

plan = Plan().rows_sort("a", descending=True).join("sites", on="site", how="left")
assert_type(plan, Plan)
assert_type(col("a").str.to_lowercase().is_in(["x"]) & (ip.len() > 1), ip.Expr)
assert_type(plan.process("a.csv")[1], ip.Protocol)

plan.rows_srot("a")  # type: ignore[attr-defined]
plan.col_rename("a")  # type: ignore[call-arg]
plan.rows_sort("a", decending=True)  # type: ignore[call-arg]
plan.rows_head("ten")  # type: ignore[arg-type]
plan.join("sites", on="site", how="sideways")  # type: ignore[arg-type]
plan.process("a.csv", audit="all")  # type: ignore[arg-type]
col("a").str.to_lower()  # type: ignore[attr-defined]
ip.rules.range("a", minimum=0)  # type: ignore[call-arg]
