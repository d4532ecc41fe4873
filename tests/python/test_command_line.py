"""The command line, driven as a user would."""

import csv
import io
import json
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

# ISOPLAN_PROGRAM names a built executable to test in place of the package's script.
PROGRAM = (
    [str(Path(os.environ["ISOPLAN_PROGRAM"]).resolve())]
    if "ISOPLAN_PROGRAM" in os.environ
    else [sys.executable, "-m", "isoplan"]
)
PATIENTS = "id,age,site\n1,40,north\n2,9,south\n3,,north\n1,41,east\n"
ADULTS = "id,age,site\n1,40,north\n1,41,east\n"


def step(verb, **args):
    return {"verb": verb, "args": args}


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        (self.path / name).write_text(text)

    def read(self, name):
        return (self.path / name).read_text()

    def names(self):
        return sorted(path.name for path in self.path.iterdir())

    def plan(self, *steps, **more):
        document = {"format": "isoplan.plan", "version": 1, "steps": steps, **more}
        self.write("plan.json", json.dumps(document))

    def start(self, words, **streams):
        return subprocess.Popen([*PROGRAM, *words.split()], cwd=self.path, **streams)

    def run(self, words, expect=0, stdin=""):
        command = [*PROGRAM, *words.split()]
        done = subprocess.run(command, cwd=self.path, input=stdin, capture_output=True, text=True)
        assert done.returncode == expect, done.stderr
        return done

    def report(self, words, expect=0):
        done = self.run(f"{words} --json", expect)
        assert done.stderr == ""
        return json.loads(done.stdout)


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.write("in.csv", PATIENTS)
    folder.plan(step("rows_filter", filter="age >= 18") | {"reason": "adults only"})
    return folder


def test_rows_go_to_stdout_and_the_protocol_to_stderr(folder):
    done = folder.run("run plan.json in.csv")
    assert done.stdout == ADULTS
    assert "adults only" in done.stderr
    quiet = folder.run("run plan.json - --quiet", stdin=PATIENTS)
    assert (quiet.stdout, quiet.stderr) == (ADULTS, "")
    as_json = folder.run("run plan.json in.csv --json")
    assert as_json.stdout == ADULTS
    assert json.loads(as_json.stderr)["data"]["steps"][0]["dropped"] == {"false": 1, "null": 1}


def test_penguins_are_cleaned_to_the_published_rows(folder, public_data):
    measures = {
        "bill_length_mm": "Culmen Length (mm)",
        "bill_depth_mm": "Culmen Depth (mm)",
        "flipper_length_mm": "Flipper Length (mm)",
        "body_mass_g": "Body Mass (g)",
    }
    folder.plan(
        step("str_extract", column="Species", pattern=r"^(\w+)", new_column="species"),
        step("col_rename", column="Island", new_name="island"),
        *(step("col_rename", column=old, new_name=new) for new, old in measures.items()),
        step("col_rename", column="Sex", new_name="sex"),
        step("str_lower", column="sex"),
        step("dt_year", column="Date Egg", new_column="year"),
        step("col_select", columns=["species", "island", *measures, "sex", "year"]),
    )
    (folder.path / "raw.csv").symlink_to(public_data / "palmerpenguins/penguins_raw.csv")
    published = (public_data / "palmerpenguins/penguins.csv").read_text()

    def rows(text, null):
        def cell(value):
            return None if value == null else float(value) if value[0].isdigit() else value

        return [[cell(value) for value in row] for row in csv.reader(io.StringIO(text))]

    cleaned = rows(folder.run("run plan.json raw.csv --null-tokens NA").stdout, "")
    assert len(cleaned) == 345
    assert cleaned == rows(published, "NA")


def test_a_bad_value_is_named_and_nothing_is_written(folder):
    folder.write("in.csv", "id,kg\n1,70\n2,heavy\n")
    folder.plan(step("str_strip", column="kg"), step("col_cast", column="kg", dtype="Float64"))
    message = folder.run("run plan.json in.csv -o out.csv --protocol run.json -q", 4).stderr
    for part in ("step 2", "kg", "row 1", "heavy"):
        assert part in message.lower()
    assert folder.names() == ["in.csv", "plan.json", "run.json"]
    assert json.loads(folder.read("run.json"))["status"] == "failed"
    assert "heavy" not in folder.read("run.json")
    assert folder.run("run plan.json in.csv", 4).stdout == ""

    (fault,) = folder.report("run plan.json in.csv -o out.csv", 4)["error"]["diagnostics"]
    assert [fault[key] for key in ("step", "column", "row")] == [2, "kg", 1]
    assert "heavy" in fault["value"]


@pytest.mark.parametrize(
    ("words", "code", "text"),
    [
        ("", 2, "--help"),
        ("rnu", 2, "run"),
        ("version", 2, "did you mean `--version`?"),
        ("-q doctor", 2, "did you mean `engines`?"),
        ("engines abacus", 2, "native"),
        ("run plan.json in.csv in.csv", 2, "-i NAME=PATH"),
        ("run plan.json in.csv -q -v", 2, "choose one"),
        ("run in.csv plan.json", 3, "name the plan file first"),
        ("verify plan.json", 3, "but an isoplan.plan"),
        ("--debug run plan.json in.csv --no-header", 3, "kind plan; codes unknown_column; isoplan"),
        ("run plan.json in.csv --overwite", 2, "did you mean `--overwrite`?"),
        ("run plan.json", 2, "The input `data` has no file"),
        ("run plan.json -i dta=in.csv", 2, "did you mean `data`?"),
        ("run plan.json in.csv --param x", 2, "NAME=VALUE"),
        ("run plan.json in.csv --audit all", 2, "steps"),
        ("run plan.json in.csv --engine abacus", 2, "native"),
        ("run plan.json in.csv --as-of yesterday", 2, "as_of"),
        ("run plan.json in.csv --threads 0", 2, "--threads"),
        ("run plan.json in.csv --memory-limit lots", 2, "--memory-limit"),
        ("run plan.json in.csv --chunk-size 0", 2, "--chunk-size"),
        ("run plan.json in.csv --separator ab", 2, "separator"),
        ("run plan.json in.csv --protocol in.csv --overwrite", 2, "would replace"),
        ("run plan.json in.csv -o out.csv --protocol ./out.csv", 2, "would replace"),
        ("run in.csv in.csv", 3, "in.csv, line 1"),
        ("run plan.json in.csv --no-header", 3, "column_1"),
        ("run plan.json in.csv --types site=Int64", 4, "north"),
        ("run absent.json in.csv", 7, "absent.json"),
        ("run plan.json absent.csv", 7, "absent.csv"),
        ("run plan.json in.csv -o out.csv --protocol absent/run.json", 7, "absent/run.json"),
    ],
)
def test_each_fault_has_its_exit_code(folder, words, code, text):
    done = folder.run(words, code)
    assert text in done.stderr
    assert done.stdout == ""
    assert folder.names() == ["in.csv", "plan.json"]


def test_a_failed_gate_keeps_the_old_output(folder):
    folder.plan(step("check", rules=[{"rule": "not_null", "columns": ["age"]}]))
    folder.write("out.csv", "old\n")
    report = folder.report("run plan.json in.csv -o out.csv --overwrite", 5)
    assert (report["ok"], report["error"]["kind"]) == (False, "quality")
    assert folder.read("out.csv") == "old\n"


def test_nothing_is_replaced_unasked(folder):
    folder.write("run.json", "old")
    folder.run("run plan.json in.csv -o out.csv --protocol run.json", 7)
    assert (folder.read("run.json"), "out.csv" in folder.names()) == ("old", False)
    folder.run("run plan.json in.csv -o out.csv --protocol run.json --overwrite")
    assert json.loads(folder.read("run.json"))["status"] == "succeeded"
    assert "overwrite" in folder.run("run plan.json in.csv -o out.csv", 7).stderr
    folder.run("run plan.json in.csv -o out.csv --append")
    assert folder.read("out.csv") == ADULTS + ADULTS.split("\n", 1)[1]


def test_several_inputs_and_outputs(folder):
    folder.write("sites.txt", "site~beds\nnorth~12\n")
    folder.plan(
        step("join", right="sites", on="site") | {"id": "known"},
        step("join", right="sites", on="site", how="anti") | {"id": "unknown", "from": "data"},
        outputs=[{"name": name, "from": {"step": name}} for name in ("known", "unknown")],
    )
    inputs = "in.csv -i sites=sites.txt --input-option sites.separator=~"
    words = f"run plan.json {inputs} -o known=a.parquet"
    assert "-o unknown=PATH" in folder.run(words, 2).stderr
    assert folder.run(f"{words} -o unknown=-").stdout == "id,age,site\n2,9,south\n1,41,east\n"
    assert pq.read_table(folder.path / "a.parquet")["beds"].to_pylist() == [12, 12]


def test_reading_and_writing_options(folder):
    export = "zip;born;kg;town\n1234;01.02.2003;70,5;Köln\n-;-;?;-x\n"
    (folder.path / "export.dat").write_bytes(export.encode("windows-1252"))
    folder.plan()
    done = folder.run(
        "run plan.json export.dat --format csv --separator ; --decimal , --encoding windows-1252 "
        "--date-format %d.%m.%Y --null-tokens - --null-tokens ? --types zip=String "
        "--output-format jsonl"
    )
    assert [json.loads(line) for line in done.stdout.splitlines()] == [
        {"zip": "1234", "born": "2003-02-01", "kg": 70.5, "town": "Köln"},
        {"zip": None, "born": None, "kg": None, "town": "-x"},
    ]


def test_parameters_date_and_seed(folder):
    folder.plan(
        step("rows_filter", filter="age >= :least and site = :site"),
        step("col_add_uuid", column="token"),
    )
    folder.write("params.json", '{"site": "east", "least": 99}')
    words = "run plan.json in.csv --params params.json --param least=18 --as-of 2020-02-29 --seed"
    first, again, other = (folder.run(f"{words} {seed}").stdout for seed in (1, 1, 2))
    assert first.splitlines()[1].startswith("1,41,east,")
    assert first == again != other
    protocol = folder.report(f"{words} 1 -o out.csv")["data"]
    assert protocol["params"] == {"least": 18, "site": "east"}
    assert "2020-02-29" in json.dumps(protocol["as_of"])


def test_chunks_change_no_hash_and_refuse_what_needs_the_whole_table(folder):
    folder.plan(step("rows_unique", columns=["id"], keep="last"))
    whole = folder.report("run plan.json in.csv -o a.csv")["data"]
    parts = folder.report("run plan.json in.csv -o b.csv --partition-key id --chunk-size 1")["data"]
    assert folder.read("b.csv") == "id,age,site\n2,9,south\n3,,north\n1,41,east\n"
    assert parts["steps"][0]["output_hash"] == whole["steps"][0]["output_hash"]
    assert "partition key" in folder.run("validate plan.json in.csv --partition-key age", 3).stderr


def test_validate_reports_every_fault_from_a_schema_file(folder):
    assert folder.run("schema in.csv").stdout == "id: Int64\nage: Int64\nsite: String\n"
    folder.run("schema in.csv -o schema.json")
    assert folder.run("validate plan.json --schema schema.json -q").stdout == ""
    folder.plan(step("math_abs", column="site"), step("col_drop", column="agee"))
    faults = folder.report("validate plan.json --schema schema.json", 3)["error"]["diagnostics"]
    assert [(fault["step"], fault["column"]) for fault in faults] == [(1, "site"), (2, "agee")]


def test_explain_shows_what_the_optimizer_did(folder):
    assert "predicate_pushdown" in folder.run("explain plan.json in.csv --audit off").stdout
    plain = folder.run("explain plan.json in.csv --audit off --no-optimize").stdout
    assert "predicate_pushdown" not in plain


def test_a_file_has_its_protocols_hash_in_any_format_and_order(folder):
    protocol = folder.report("run plan.json in.csv -o out.parquet")["data"]
    folder.write("turned.csv", "site,id,age\neast,1,41\nnorth,1,40\n")
    written, turned, original = folder.report("hash out.parquet turned.csv in.csv")["data"]
    assert written["hash"] == turned["hash"] == protocol["steps"][0]["output_hash"]
    assert written["order_hash"] != turned["order_hash"]
    assert original["hash"] == protocol["input"]["hash"] != written["hash"]
    assert folder.run("hash in.csv").stdout == f"{original['hash']}  in.csv\n"


def test_help_version_and_engines(folder):
    assert re.fullmatch(r"isoplan \d+\.\d+\.\d+\n", folder.run("--version").stdout)
    assert "Exit codes" in folder.run("--help").stdout
    for command in ("run", "validate", "explain", "schema", "hash"):
        assert f"\n  isoplan {command} " in folder.run(f"{command} --help").stdout
    listed = folder.report("engines")["data"]
    assert listed[0]["name"] == "native"
    # No server runs here, and none is asked.
    assert not any("connect" in engine.get("reason", "") for engine in listed)
    assert folder.report("hash", 2)["error"]["kind"] == "usage"


def test_an_engines_limits_are_shown_when_asked_for(folder):
    assert "refuses" not in folder.run("engines").stdout
    one = folder.run("engines native").stdout
    assert one.startswith("native")
    assert ("refuses" in folder.run("engines -v").stdout) == any(
        engine["limits"] for engine in folder.report("engines")["data"]
    )
    assert [engine["name"] for engine in folder.report("engines native")["data"]] == ["native"]


def test_reporting_flags_go_before_or_after_the_command(folder):
    assert json.loads(folder.run("--json hash in.csv").stdout)["ok"]
    assert folder.run("-q --no-color run plan.json in.csv").stderr == ""
    log = folder.run("run plan.json in.csv --verbose").stderr
    assert re.search(r"^\S+Z output_produced output=result, rows=2", log, re.MULTILINE)
    assert "age: Int64" in folder.run("validate plan.json in.csv -v").stdout
    assert folder.report("run plan.json in.csv -o out.csv -v")["ok"]


def test_schema_checks_and_rewrites_a_schema_file(folder):
    folder.run("schema in.csv -o saved.json")
    folder.write(
        "typed.json",
        json.dumps(json.loads(folder.read("saved.json")), sort_keys=True, indent=40).lower(),
    )
    assert folder.run("schema typed.json").stdout == "id: Int64\nage: Int64\nsite: String\n"
    folder.run("schema typed.json -o typed.json --overwrite")
    assert folder.read("typed.json") == folder.read("saved.json")
    folder.write("bad.json", folder.read("saved.json").replace("String", "Strnig"))
    assert "did you mean `String`?" in folder.run("schema bad.json", 3).stderr


def test_slips_in_a_typed_plan_file_have_their_remedies(folder):
    folder.plan(
        step("rows_head") | {"id": "few"}, step("join", right="few", on="id") | {"from": "data"}
    )
    assert '{"step": "few"}' in folder.run("validate plan.json in.csv", 3).stderr
    folder.plan(step("rows_filter", filter='site = "north"'))
    assert "single quotes" in folder.run("validate plan.json in.csv", 3).stderr


def test_verify_says_where_it_looked_for_a_recorded_file(folder):
    folder.run("run plan.json in.csv --protocol run.json")
    (folder.path / "in.csv").rename(folder.path / "moved.csv")
    assert "where the input `data` is now" in folder.run("verify run.json", 7).stderr
    folder.run("verify run.json moved.csv")


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_an_interrupt_leaves_nothing(folder, interrupt):
    # Hours of work, in little memory.
    pq.write_table(pa.table({"n": pa.array(range(1_000_000))}), folder.path / "big.parquet")
    folder.plan(step("join", right="other", how="cross"), step("rows_filter", filter="n = n_right"))
    before = folder.names()
    screen, terminal = pty.openpty()
    words = "run plan.json big.parquet -i other=big.parquet -o out.csv"
    process = folder.start(words, stderr=terminal)
    try:
        os.close(terminal)
        assert select.select([screen], [], [], 30)[0]
        assert b"%" in os.read(screen, 200)
        process.send_signal(interrupt)
        assert process.wait(timeout=30) == 128 + interrupt
    finally:
        process.kill()
        process.wait()
        os.close(screen)
    assert folder.names() == before


def test_ctrl_c_ends_a_wait_for_standard_input(folder):
    with folder.start("run plan.json - -o out.csv", stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so that this returns only once the program is reading.
        process.stdin.write(PATIENTS.encode() * 20_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 130
    assert folder.names() == ["in.csv", "plan.json"]


def test_a_closed_pipe_ends_the_run_silently(folder):
    folder.write("in.csv", PATIENTS + "5,50,west\n" * 100_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with folder.start("run plan.json in.csv", **pipes) as process:
        assert process.stdout.readline() == b"id,age,site\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "same: "),
        ("docs/getting-started.md", "same: "),
        ("docs/command-line.md", "\n1,1980-05-17,north,"),
    ],
)
def test_the_manuals_commands_run(tmp_path, repository, page, printed):
    """After the page's Python, whose files they may use."""
    text = (repository / page).read_text()
    (tmp_path / "examples").symlink_to(repository / "examples")

    def blocks(language):
        return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)

    subprocess.run([sys.executable, "-c", "".join(blocks("python"))], cwd=tmp_path, check=True)
    commands = [block for block in blocks("sh") if re.search("^isoplan ", block, re.MULTILINE)]
    script = f'isoplan() {{ {shlex.quote(sys.executable)} -m isoplan "$@"; }}\n' + "".join(commands)
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout
