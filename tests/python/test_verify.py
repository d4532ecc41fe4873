"""Re-running a protocol finds, and names, whatever changed."""

import copy
import datetime as dt
import hashlib
import json
import os
import subprocess
import sys
from importlib.resources import files

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import Plan, Protocol, col, param

VISITS = pa.table(
    {
        "id": ["a", "b", "c", "c"],
        "age": [30, 17, 50, 51],
        "seen": pa.array([dt.datetime(2024, 1, 5, 23)] * 4, pa.timestamp("us", "UTC")),
    }
)


def cohort(keep="first"):
    return (
        Plan()
        .col_add_uuid("token")
        .rows_filter(col("age") >= param("minimum_age", 18))
        .rows_unique("id", keep=keep)
        .derive(today=ip.expr("current_timestamp()"))
    )


@pytest.fixture
def record():
    return cohort().process(VISITS, params={"minimum_age": 21})[1].to_dict()


def resealed(record):
    """As docs/formats.md defines the seal, and as someone who hides an edit would redo it."""
    rest = {key: value for key, value in record.items() if key != "sha256"}
    canonical = json.dumps(rest, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return rest | {"sha256": hashlib.sha256(canonical.encode()).hexdigest()}


def found(verification):
    return verification.outcome, verification.first_difference


def test_a_run_verifies_with_its_own_parameters_clock_and_seed(record):
    verification = ip.verify(record, VISITS)
    assert (verification.ok, *found(verification)) == (True, "same", None)
    assert verification.rerun.run_id != record["run_id"]
    assert resealed(record) == record


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (VISITS.set_column(1, "age", [[30, 17, 50, 52]]), "not the same values"),
        (VISITS.slice(1), "3 rows, and had 4"),
        (VISITS.take([1, 0, 2, 3]), "same rows in another order"),
        (
            VISITS.set_column(2, "seen", VISITS["seen"].cast(pa.timestamp("us", "Asia/Tokyo"))),
            "another time zone",
        ),
        (VISITS.drop_columns("age"), "no column 'age'"),
    ],
)
def test_a_changed_input_is_named(record, table, words):
    verification = ip.verify(record, table)
    assert (verification.ok, *found(verification)) == (False, "input_differs", 0)
    assert words in verification.message


def test_a_changed_step_is_named(record):
    assert found(ip.verify(record, VISITS, plan=cohort(keep="last"))) == ("step_differs", 3)
    assert found(ip.verify(record, VISITS, plan=cohort().rows_head(9))) == ("step_differs", 5)
    record["plan"] = cohort(keep="last").to_dict()
    assert found(ip.verify(resealed(record), VISITS)) == ("step_differs", 3)


@pytest.mark.parametrize(
    "edit",
    [
        lambda record: record["steps"][1]["dropped"].update(false=0),
        lambda record: record["steps"][1].update(rows_changed=0),
        lambda record: record["plan"]["steps"][0].update(verb="no_such_verb"),
        lambda record: record.update(approved=True),
        lambda record: record.pop("sha256"),
    ],
)
def test_any_edit_to_the_record_shows(record, edit):
    edit(record)
    assert found(ip.verify(record, VISITS)) == ("record_edited", None)
    assert "EDITED" in Protocol.from_dict(record).summary()


def test_saving_an_edited_record_does_not_seal_it_again(record):
    record["seed"] += 1
    assert found(ip.verify(Protocol.from_dict(record).to_json(), VISITS))[0] == "record_edited"


def test_counts_are_checked_even_under_a_new_seal(record):
    record["steps"][1]["dropped"] = {"null": 1}
    assert found(ip.verify(resealed(record), VISITS)) == ("step_differs", 2)


def test_only_approximate_columns_may_differ_between_engines():
    record = Plan().col_drop("seen").derive(log=col("age").log()).process(VISITS)[1].to_dict()
    other_bits = copy.deepcopy(record)
    other_bits["steps"][1]["output_hash"] = other_bits["outputs"][0]["hash"] = "0" * 16
    verification = ip.verify(resealed(other_bits), VISITS)
    assert (verification.ok, *found(verification)) == (False, "same_except_approximate", 2)
    other_bits["steps"][1]["exact_hash"] = "0" * 16
    assert found(ip.verify(resealed(other_bits), VISITS)) == ("step_differs", 2)


def test_secrets_are_asked_for_again():
    _, protocol = Plan().col_hash("id", "key", salt="pepper").process(VISITS)
    with pytest.raises(ip.PlanError, match="salt_1"):
        ip.verify(protocol, VISITS)
    assert ip.verify(protocol, VISITS, params={"salt_1": "pepper"}).ok
    assert found(ip.verify(protocol, VISITS, params={"salt_1": "salt"})) == ("step_differs", 1)


def test_each_audit_level_verifies_what_it_recorded():
    assert ip.verify(cohort().process(VISITS, audit="ends")[1], VISITS).ok
    for audit in ("counts", "off"):
        with pytest.raises(ip.PlanError, match="no hashes"):
            ip.verify(cohort().process(VISITS, audit=audit)[1], VISITS)


def test_a_failed_run_verifies_by_failing_alike():
    with pytest.raises(ip.QualityError) as raised:
        Plan().math_add("age", 1).check(ip.rules.unique("id")).process(VISITS)
    assert ip.verify(raised.value.protocol, VISITS).ok


def test_the_command_line_reads_files_as_recorded_and_exits_for_ci(tmp_path):
    def isoplan(*words):
        return subprocess.run(
            [sys.executable, "-m", "isoplan", *words], cwd=tmp_path, capture_output=True, text=True
        )

    (tmp_path / "in.csv").write_text("id,age\na,30\nb,?\n")
    Plan().rows_filter(col("age") >= 18).to_json(tmp_path / "plan.json")
    run = isoplan(
        "run",
        "plan.json",
        "in.csv",
        "--null-tokens",
        "?",
        "--protocol",
        "run.json",
        "--dropped",
        "lost",
        "--correlation",
        "task_run_id=7",
    )
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "lost" / "step_001.parquet").exists()
    assert Protocol.from_json(tmp_path / "run.json").correlation == {"task_run_id": "7"}
    assert isoplan("verify", "run.json").stdout.startswith("same")
    assert ip.verify(tmp_path / "run.json", tmp_path / "in.csv").ok

    (tmp_path / "other.csv").write_text("id,age\na,31\nb,?\n")
    other = isoplan("verify", "run.json", "other.csv", "--json")
    assert (other.returncode, json.loads(other.stdout)["data"]["outcome"]) == (6, "input_differs")


def test_a_difference_names_the_zone_data_that_changed(tmp_path):
    """One machine's folder has Tokyo's rules under Paris's name, as if the law had changed."""
    (tmp_path / "in.csv").write_text("at\n2024-01-01T20:00:00Z\n")
    local_day = col("at").dt.convert_time_zone("Europe/Paris").dt.day()
    Plan().derive(day=local_day).to_json(tmp_path / "plan.json")

    def with_rules(release, zone, words):
        folder = tmp_path / release
        (folder / "Europe").mkdir(parents=True)
        (folder / "Europe/Paris").write_bytes((files("tzdata.zoneinfo") / zone).read_bytes())
        (folder / "tzdata.zi").write_text(f"# version {release}\n")
        command = [sys.executable, "-m", "isoplan", *words.split()]
        settings = os.environ | {"TZDIR": str(folder)}
        return subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)

    with_rules("2030a", "Europe/Paris", "run plan.json in.csv --protocol run.json")
    assert ip.Protocol.from_json(tmp_path / "run.json").to_dict()["versions"]["tzdata"] == "2030a"
    message = with_rules("2031b", "Asia/Tokyo", "verify run.json").stderr
    assert "Step 1 (derive) differs" in message
    assert "tzdata is 2031b, and was 2030a" in message


def test_a_given_parameter_must_be_the_recorded_one():
    table = pa.table({"day": [dt.date(2024, 1, 9)]})
    plan = Plan().rows_filter(col("day") >= param("since", dtype="Date"))
    _, protocol = plan.process(table, params={"since": dt.date(2024, 1, 1)})
    assert ip.verify(protocol.to_dict(), table, params={"since": "2024-01-01"}).ok
    # It keeps the same rows, but is not the run that the caller has in mind.
    other = ip.verify(protocol, table, params={"since": "2024-01-02"})
    assert (other.outcome, other.first_difference) == ("input_differs", 0)
    assert "it is 2024-01-02, and was 2024-01-01" in other.message
