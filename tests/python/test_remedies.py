"""What newcomers type first, and the remedy that each slip gets."""

import re

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import Plan, col, when

ORDERS = pa.table({"id": [1, 2], "status": ["paid", "open"]})


@pytest.mark.parametrize(
    ("owner", "typed", "meant"),
    [
        (Plan(), "filter", "rows_filter"),
        (Plan(), "with_columns", "derive"),
        (Plan(), "groupby", "aggregate"),
        (Plan(), "concat", "union"),
        (Plan(), "run", "process"),
        (col("a"), "isin", "is_in"),
        (col("a"), "astype", "cast"),
        (col("a").str, "lower", "to_lowercase"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_librarys_method_leads_to_ours(owner, typed, meant):
    with pytest.raises(AttributeError, match=f"did you mean `{meant}`"):
        getattr(owner, typed)


@pytest.mark.parametrize(
    ("build", "remedy"),
    [
        (lambda: Plan().join("other", on="id", how="outer"), "did you mean `full`?"),
        (lambda: Plan().rows_filter(lambda row: True), "write an expression"),
        (lambda: Plan().derive(size=when(col("id") > 1).then("big")), "in `lit`"),
        (lambda: Plan().derive(has="contains(status, 'a')"), "did you mean `str.contains`?"),
        (lambda: Plan().derive(x="regexp_extract(status, 'a')"), "did you mean `str.extract`?"),
        (lambda: Plan().derive(x="soundex(status)"), "list of functions"),
        (lambda: Plan().derive(one=1, two=col("one") + 1), "in another `derive`"),
        (lambda: Plan().derive(one=col("one") + 1), "choose from `id`"),
    ],
)
def test_a_slip_gets_its_remedy(build, remedy):
    with pytest.raises(ip.PlanError, match=re.escape(remedy)):
        build().process(ORDERS)


def test_a_gate_takes_a_condition_as_text():
    gated = Plan().check("id > 1", policy="quarantine")
    assert gated == Plan().check(col("id") > 1, policy="quarantine")
    assert gated.process(ORDERS)[0]["id"].to_pylist() == [2]


def test_previews_and_protocols_show_steps_as_they_were_written():
    plan = Plan().join(Plan().rows_head(1), on="id").aggregate("status", n=ip.len(), top="max(id)")
    for text in (plan.dry_run(ORDERS).summary(), plan.process(ORDERS)[1].summary()):
        assert "data after 1 step, on=id" in text
        assert "status, n = count(*), top = max(id)" in text
