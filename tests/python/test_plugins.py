"""Each kind of thing that a plugin adds, and what registration refuses."""

import importlib
import io
import json
import types
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import Plan, col, plugins
from isoplan.plugins import EngineEntry, Format, Plugin, Resolver, Rewrite
from own_process import in_own_process


def register(**parts):
    plugins.register("own", "1.0", Plugin(**parts))


def failure(action, *arguments, **keywords):
    with pytest.raises(ip.Error) as raised:
        action(*arguments, **keywords)
    return raised.value


def read_columns(file):
    return pa.table(json.load(file))


def write_columns(table, file):
    with io.TextIOWrapper(file, "utf-8") as text:
        json.dump(table.to_pydict(), text)


@in_own_process
def test_a_refused_plugin_leaves_nothing_behind():
    good = {
        "engines": {"own": EngineEntry(ip.engines.Polars)},
        "formats": {"cols": Format([".cols"], read_columns)},
        "resolvers": {"own": Resolver(str)},
        "functions": {"own.twice": lambda x: x * 2},
        "rules": {"own": Rewrite("abs(abs(x))", "abs(x)", {"x": float})},
        "sinks": {"own": ip.telemetry.Sink()},
    }
    number = {"x": "Float64"}
    refused = [
        ("duplicate_entry", "engines", "native", EngineEntry(ip.engines.Polars)),
        ("duplicate_entry", "engines", "duckdb", EngineEntry(ip.engines.Polars)),
        ("duplicate_entry", "formats", "csv", Format([".other"], read_columns)),
        ("duplicate_entry", "formats", "other", Format([".my.csv"], read_columns)),
        ("duplicate_entry", "formats", "other", Format([".cols"], read_columns)),
        ("duplicate_entry", "resolvers", "file", Resolver(str)),
        ("duplicate_entry", "functions", "str.to_lowercase", lambda x: x),
        ("duplicate_entry", "rules", "top_k", good["rules"]["own"]),
        ("bad_plugin", "engines", "other", ip.engines.Polars),
        ("bad_plugin", "formats", "other", Format(["other"], read_columns)),
        ("bad_plugin", "formats", "other", Format([".other.gz"], read_columns)),
        ("bad_plugin", "formats", "other", Format([".other"])),
        ("bad_plugin", "resolvers", "S3", Resolver(str)),
        ("bad_plugin", "functions", "lower", lambda x: x),
        ("bad_plugin", "functions", "str.mine", lambda x: x),
        ("bad_plugin", "functions", "own.Upper", lambda x: x),
        ("bad_plugin", "functions", "own.f", lambda x: x + col("y")),
        ("bad_plugin", "functions", "own.f", lambda x: x + ip.param("p", 1)),
        ("bad_plugin", "functions", "own.f", lambda x: 1),
        ("bad_plugin", "functions", "own.f", lambda *x: x[0]),
        ("bad_plugin", "rules", "other", Rewrite("abs(x)", "x > 0", number)),
        ("bad_plugin", "rules", "other", Rewrite("abs(x)", "y", number | {"y": float})),
        ("bad_plugin", "rules", "other", Rewrite("x", "abs(x)", number)),
        ("bad_plugin", "rules", "other", Rewrite("abs(x)", "max(x)", number)),
        ("bad_plugin", "rules", "other", Rewrite("sign(x)", "x + x", {"x": int})),
        ("bad_plugin", "sinks", "other", ip.telemetry.Sink),
    ]
    for code, kind, name, part in refused:
        error = failure(register, **good | {kind: good[kind] | {name: part}})
        assert (error.code, bool(error.suggestion)) == (code, True), (name, error)
    assert plugins.available() == []
    assert failure(ip.expr, "own.twice(x)").code == "unknown_function"
    assert failure(Plan().process, [{"x": 1}], engine="own").code == "unknown_engine"

    register(**good)
    assert failure(register).code == "duplicate_plugin"
    assert failure(plugins.register, "second", "1", Plugin(**good)).code == "duplicate_entry"


@in_own_process
def test_of_rival_plugins_on_many_threads_one_gets_in_whole():
    plan, rows = Plan().derive(y=col("x") + 1), [{"x": 1}]

    def work(number):
        functions = {f"own.f{number}": lambda x: x, "own.shared": lambda x: x + number}
        assert plan.process(rows, optimize=True)[0] == [{"x": 1, "y": 2}]
        try:
            plugins.register(f"p{number}", "1", Plugin(functions=functions))
        except ip.PlanError:
            return failure(ip.expr, f"own.f{number}(x)").code
        return Plan().derive(x="own.shared(x)").process(rows)[0] == [{"x": 1 + number}]

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(work, range(32)))
    assert (outcomes.count(True), outcomes.count("unknown_function")) == (1, 31)


@in_own_process
def test_a_function_is_stored_by_name_and_runs_on_other_engines():
    register(
        functions={
            "own.share": lambda part, whole, digits=1: (100 * part / whole).round(digits),
            "own.weighted": lambda x, weight: (x * weight).sum() / weight.sum(),
        }
    )
    table = pa.table({"whole": [1, 2], "part": [3, 6], "k": ["a", "a"]})
    plan = Plan().derive(
        a="OWN.share(whole, part)",
        b=plugins.call("own.share", "whole", whole=7, digits=ip.param("digits", 2)),
        running="own.weighted(part, whole) OVER (ORDER BY whole)",
    )
    assert "own.share(whole, part)" in plan.to_json()
    assert Plan.from_json(plan.to_json()).fingerprint() == plan.fingerprint()
    scope = {}
    exec(plan.to_python(), scope)
    assert scope["plan"].fingerprint() == plan.fingerprint()
    for engine in ("native", "duckdb", "polars"):
        result = plan.process(table, engine=engine)[0].select(["a", "b", "running"])
        assert result.to_pydict() == {"a": [33.3, 33.3], "b": [14.29, 28.57], "running": [3, 5]}
    grouped = Plan().aggregate(by="k", mean="own.weighted(part, whole)")
    assert grouped.process(table)[0]["mean"].to_pylist() == [5]
    assert failure(ip.expr, "own.weighted(part, whole) FILTER (WHERE part > 3)")
    assert failure(ip.expr, "own.share(part)").code == "bad_argument"
    error = failure(Plan().derive(a="own.share(k, 1)").process, table)
    assert (error.step, error.column) == (1, "k")


@in_own_process
def test_a_rule_and_a_sink_reach_a_plan_that_has_run_before():
    table = pa.table({"x": [-2.0], "y": [5.0], "n": [-3], "text": ["-4"]})
    expressions = ["abs(x + 1) + (x + 1)", "abs(x) + y", "abs(n) + n"]
    expressions.append("abs(cast(text as Float64)) + cast(text as Float64)")
    plan = Plan().derive(**dict(zip("abcd", expressions, strict=True))).col_select(list("abcd"))

    def values(**options):
        return list(plan.process(table, **options)[0].to_pylist()[0].values())

    assert values(optimize=True) == values(optimize=True) == [0, 7, 0, 0]
    spans = []
    sink = ip.telemetry.Sink()
    sink.on_span = spans.append
    # It is false, so that the result shows where it applied.
    register(rules={"false": Rewrite("abs(v) + v", "v", {"v": float})}, sinks={"spans": sink})
    assert values(optimize=True) == [-1, 7, 0, 0]
    assert values(optimize=False) == [0, 7, 0, 0]
    assert [span.ok for span in spans] == [True, True]
    assert plan.process(table)[1].to_dict()["versions"]["plugin own"] == "1.0"


@in_own_process
def test_a_format_gets_folders_partitions_and_digests(tmp_path):
    register(formats={"cols": Format([".cols"], read_columns, write_columns)})
    for site, content in {"a": {"x": [None], "y": ["é"]}, "b": {"y": ["z"], "x": [2]}}.items():
        (tmp_path / f"in/site={site}").mkdir(parents=True)
        (tmp_path / f"in/site={site}/part.COLS").write_text(json.dumps(content))
    _, protocol = Plan().process(tmp_path / "in", output=tmp_path / "out.cols")
    written = json.loads((tmp_path / "out.cols").read_text())
    assert written == {"x": [None, 2], "y": ["é", "z"], "site": ["a", "b"]}
    assert ip.frame_hash(tmp_path / "out.cols") == protocol.output_hash
    assert all(file["sha256"] for file in protocol.to_dict()["inputs"][0]["resource"]["files"])

    many = pa.table({"x": range(300_000)})
    for name, rows in {"many.cols": many, "none.cols": many[:0]}.items():
        Plan().process(rows, output=tmp_path / name)
        assert Plan().process(tmp_path / name)[0].to_pydict() == rows.to_pydict()
    (tmp_path / "in/site=b/part.COLS").write_text('{"z": [1]}')
    assert failure(Plan().process, tmp_path / "in").code == "different_columns"


@in_own_process
def test_a_failing_format_names_the_file_and_loses_nothing(tmp_path):
    def write_half(table, file):
        file.write(b"half")
        raise OSError("secret")

    bad_text = pa.table({"x": pa.array([b"\xff"]).view(pa.string())})
    register(
        formats={
            "cols": Format([".cols"], read_columns, write_half),
            "invalid": Format([".invalid"], lambda file: bad_text),
            "number": Format([".number"], lambda file: 3),
            "sink": Format([".sink"], write=write_columns),
        }
    )
    reading = {
        "a.cols": "plugin_failed",
        "a.cols.gz": "bad_option",
        "a.invalid": "corrupt_file",
        "a.number": "not_a_table",
        "a.sink": "unknown_format",
    }
    for name, code in reading.items():
        (tmp_path / name).write_text("old")
        assert failure(Plan().process, tmp_path / name).code == code, name
    error = failure(Plan().process, tmp_path / "a.cols")
    assert "a.cols" in str(error)
    assert isinstance(error.__cause__, json.JSONDecodeError)

    for name, code in {"a.cols": "plugin_failed", "a.number": "unknown_format"}.items():
        error = failure(Plan().process, [{"x": 1}], output=tmp_path / name, overwrite=True)
        assert (error.code, (tmp_path / name).read_text()) == (code, "old")
        assert "secret" not in error.protocol.to_json()
    assert len(list(tmp_path.iterdir())) == len(reading)


@in_own_process
def test_a_resolver_serves_every_path_and_protocols_keep_the_uri(tmp_path):
    def place(uri):
        return tmp_path / uri.partition("://")[2].partition("?")[0]

    register(resolvers={"cache": Resolver(place), "lake": Resolver(place, place)})
    (tmp_path / "in.csv").write_text("x\n1\n2\n")
    Plan().rows_filter("x > 1").to_json("lake://plan.json")
    plan = Plan.from_json("cache://plan.json")
    _, protocol = plan.process("CACHE://in.csv?token=abc", dropped="lake://lost")
    assert protocol.to_dict()["inputs"][0]["resource"]["path"] == "CACHE://in.csv?token=***"
    assert (tmp_path / "lost/step_001.parquet").exists()

    error = failure(plan.process, "cache://in.csv", output="cache://out.csv")
    assert (error.code, (tmp_path / "out.csv").exists()) == ("read_only_location", False)
    outputs = {"a": "lake://out.csv", "b": tmp_path / "out.csv"}
    twice = ip.Pipeline(a=plan, b=Plan())
    assert failure(twice.process, "cache://in.csv", output=outputs).code == "duplicate_output"


def library(**changed_steps):
    """pandas' adapter under another name."""
    pandas = importlib.import_module("isoplan.engines._pandas_adapter")
    own = {"NAME": "own", "STEPS": pandas.STEPS | changed_steps}
    return ip.engines.FrameLibrary(types.SimpleNamespace(**vars(pandas) | own))


@in_own_process
def test_an_engine_is_made_only_for_a_run():
    made = []
    entry = EngineEntry(lambda: made.append(1) or library(), lambda: {"own": "2"})
    register(engines={"own": entry, "wrong": EngineEntry(dict)})
    assert not made
    result, protocol = Plan().derive(y="x * 2").process([{"x": 2}], engine="own")
    assert (result, protocol.to_dict()["engine"], made) == ([{"x": 2, "y": 4}], "own", [1])
    assert plugins.check_engine("own", only="floor division").ok
    assert failure(Plan().process, [{"x": 2}], engine="wrong").code == "bad_plugin"


def test_the_corpus_tells_right_wrong_and_refused_apart():
    def refuse(*_):
        raise ip.UnsupportedError.of("engine_limit", "It cannot sort", "use another engine")

    right = plugins.check_engine(library(), only="sort")
    wrong = plugins.check_engine(library(sort=lambda frame, *_: frame), only="sort")
    limited = plugins.check_engine(library(sort=refuse), only="sort")
    assert (right.ok, wrong.ok, limited.faults) == (True, False, [])
    assert right.passed == limited.passed + len(limited.refused) > limited.passed
    assert not plugins.check_engine("native", only="no case has this name").ok


def test_one_call_runs_every_case_in_the_package(repository):
    files = (repository / "corpus").glob("*.json")
    cases = sum(len(json.loads(file.read_text())) for file in files)
    assert plugins.check_engine("native", quick=True) == plugins.EngineReport(cases, [], [])
