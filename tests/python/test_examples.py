import json
import runpy
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import isoplan as ip


@pytest.fixture
def example(repository):
    return lambda name: runpy.run_path(repository / "examples" / name, run_name="__main__")


def test_patients(example):
    found = example("patients/clean.py")
    assert [tuple(row.values()) for row in found["patients"].to_pylist()] == [
        ("P-1001", "LEEDS", 41, 72.5, "adult"),
        ("P-1002", "LEEDS", 74, 80.0, "senior"),
        ("P-1005", "HULL", 18, None, "young"),
        ("P-1007", "YORK", 53, 91.2, "adult"),
        ("P-1008", "LEEDS", 26, 64.0, "young"),
    ]
    losses = {s["operation"]: s["dropped"] for s in found["protocol"].steps if s["dropped"]}
    assert losses["rows_filter"] == {"false": 2, "null": 1}
    assert sum(sum(causes.values()) for causes in losses.values()) == 5


def test_the_patients_plan_file_is_the_python_plan(example, repository):
    stored = ip.Plan.from_json(repository / "examples/patients/plan.json")
    assert stored.to_json() == example("patients/clean.py")["plan"].to_json()


def test_patients_from_the_command_line(repository):
    folder = repository / "examples/patients"
    arguments = ["run", "plan.json", "patients.csv", "--as-of", "2026-01-01"]
    done = subprocess.run(
        [sys.executable, "-m", "isoplan", *arguments], cwd=folder, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, (folder / "expected.csv").read_text())
    assert "adults only" in done.stderr


def test_customer_360(example, tmp_path):
    found = example("customer_360.py")
    rows = found["results"]["customer_360"]
    assert [tuple(row.values()) for row in rows] == [
        (1, "Alice", "FR", "alice@example.com", 2, 15.5),
        (2, "Björk", "IS", "bjork@example.com", 1, 20.0),
        (3, "Chloé", "FR", None, None, None),
    ]
    (gate,) = found["protocol"].gates
    assert (gate["name"], gate["status"]) == ("customer360_quality", "passed")

    reloaded = ip.Pipeline.from_json(found["pipeline"].to_json())
    assert reloaded.to_json() == found["pipeline"].to_json()
    inputs = {name: found[name] for name in ("customers", "orders")}
    written, _ = reloaded.process(inputs, output={"customer_360": tmp_path / "out.parquet"})
    assert pq.read_table(written["customer_360"].path).to_pylist() == rows


def test_normalize_customers(example):
    found = example("normalize_customers.py")
    assert found["customers"] == [found["Customer"](1, "Mira Okafor", "mira@example.com", 36)]
    assert found["protocol"].params == {"minimum_age": 21}
    assert len(found["plan"].process(found["raw"])[0]) == 2


def test_word_counts(example):
    assert example("word_counts.py")["commonest"] == [("rows", 3), ("lost", 2)]


def test_the_notebooks_cells_run_and_show_what_its_text_says(repository):
    notebook = json.loads((repository / "examples/first_experiment.ipynb").read_text())
    found = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec(compile("".join(cell["source"]), cell["id"], "exec"), found)
    assert found["protocol"].steps[1]["dropped"] == {"false": 100, "null": 400}
    assert "out of scope" in found["protocol"]._repr_html_()
    assert found["totals"]["visits"].to_pylist() == [500, 400]
    assert (found["changed"].outcome, found["elsewhere"].outcome) == ("input_differs", "same")
