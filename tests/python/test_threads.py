"""One plan, run from several Python threads at once."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import isoplan as ip
from isoplan import Plan, col, param

ROWS, CALLERS, ROUNDS = 60_000, 6, 5
TABLE = pa.table({"n": range(ROWS), "s": [f" site {i % 7}" for i in range(ROWS)]})
PLAN = (
    Plan()
    .str_strip("s")
    .rows_filter(col("n") % param("stride") == 0)
    .check(ip.rules.range("n", min=param("least")))
    .derive(site=col("s").str.extract(r"(\d+)$").cast("Int64"))
    .aggregate(by="site", total=col("n").sum())
    .rows_sort("site")
)


def totals(stride):
    return [sum(n for n in range(0, ROWS, stride) if n % 7 == site) for site in range(7)]


@pytest.mark.parametrize("kind", ["table", "csv", "parquet"])
def test_each_thread_gets_its_own_result_or_error(kind, tmp_path):
    data = TABLE
    if kind != "table":
        Plan().process(TABLE, output=tmp_path / f"t.{kind}")
        data = ip.source(tmp_path / f"t.{kind}")
    start = threading.Barrier(CALLERS)

    def work(stride):
        start.wait()
        for turn in range(ROUNDS):
            path = tmp_path / f"{stride}-{turn}.parquet"
            _, protocol = PLAN.process(data, params={"stride": stride, "least": 0}, output=path)
            result = pq.read_table(path)
            assert result["total"].to_pylist() == totals(stride)
            assert protocol.output_hash == ip.frame_hash(result)
            assert protocol.params["stride"] == stride
            with pytest.raises(ip.QualityError):
                PLAN.process(data, params={"stride": stride, "least": 1})

    with ThreadPoolExecutor(CALLERS) as pool:
        list(pool.map(work, range(1, CALLERS + 1)))
