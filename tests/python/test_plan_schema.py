"""The JSON Schema of plan files, as the `jsonschema` package reads it."""

import json
import re
import subprocess
import sys

import pytest
from jsonschema import Draft7Validator

import isoplan as ip
from isoplan import _core

SCHEMA = json.loads(ip.PLAN_SCHEMA.read_text())
VALIDATOR = Draft7Validator(SCHEMA)
HEAD = {"format": "isoplan.plan", "version": 1}


def with_step(verb, args, **others):
    return HEAD | {"steps": [{"verb": verb, "args": args, **others}]}


def faults_on_loading(document):
    try:
        ip.Pipeline.from_json(json.dumps(document))
    except ip.PlanError as error:
        return error.diagnostics
    return []


def test_it_is_a_schema_and_the_command_line_prints_it():
    Draft7Validator.check_schema(SCHEMA)
    printed = subprocess.check_output([sys.executable, "-m", "isoplan", "plan-schema"])
    assert json.loads(printed) == SCHEMA


def test_golden_example_and_documented_plans_pass(repository):
    texts = [p.read_text() for f in ("tests", "examples") for p in (repository / f).rglob("*.json")]
    for page in (repository / "docs").glob("*.md"):
        texts += re.findall(r"```json\n(.*?)```", page.read_text(), re.DOTALL)
    plans = [json.loads(t) for t in texts if re.match(r'\s*\{\s*"format": "isoplan.plan"', t)]
    assert len(plans) >= 5
    for plan in plans:
        VALIDATOR.validate(plan)


def test_corpus_plans_pass_as_typed_and_as_saved():
    verbs = set()
    for file in ip.plugins.CORPUS.glob("*.json"):
        for case in json.loads(file.read_text()):
            plan = case.get("plan") or HEAD | {"steps": case.get("steps")}
            if "expr" in case or "format" not in plan or faults_on_loading(plan):
                continue
            VALIDATOR.validate(plan)
            VALIDATOR.validate(ip.Pipeline.from_dict(plan).to_dict())
            verbs |= {step["verb"] for step in plan["steps"]}
    assert verbs == {verb["name"] for verb in _core.verbs()}


@pytest.mark.parametrize(
    "document",
    [
        {"format": "isoplan.plan"},
        HEAD | {"version": 2},
        HEAD | {"step": []},
        HEAD | {"steps": {}},
        HEAD | {"steps": [{"args": {}}]},
        HEAD | {"steps": [{"verb": "str_strip"}]},
        HEAD | {"steps": [{"verb": "derive"}]},
        HEAD | {"outputs": [{"name": "a"}]},
        HEAD | {"schemas": {"data": [{"name": "a"}]}},
        HEAD | {"schemas": {"data": {"a": {"type": "Int64", "nulable": False}}}},
        with_step("str_stripp", {"column": "a"}),
        with_step("str_strip", {"colum": "a"}),
        with_step("str_strip", {"column": "a"}, because="why"),
        with_step("join", {"right": "b", "on": "k", "how": "sideways"}),
        with_step("join", {"right": {"id": "b"}, "on": "k"}),
        with_step("derive", {"exprs": [{"name": "a"}]}),
        with_step("check", {"rules": [{"rule": "uniq", "columns": "a"}]}),
        with_step("check", {"rules": [{"rule": "range", "column": "a", "minimum": 0}]}),
        with_step("check", {"rules": [{"rule": "unique"}]}),
    ],
    ids=json.dumps,
)
def test_bad_plans_fail_both_checks(document):
    assert faults_on_loading(document)
    assert not VALIDATOR.is_valid(document)


SAMPLES = [
    *(None, True, 3, 2.5, "Int64", [], ["a"], [1], [True], [["a", 1]], [{"expr": "a"}], {}),
    *({"a": "Int64"}, {"$date": "2024-01-05"}, {"$decimal": "1.5"}, {"expr": ":p"}),
    *({"rule": "unique", "columns": "a"}, [{"name": "a", "type": "Int64"}]),
]


def one_of_each_kind():
    def kind(param):
        return param["kind"], param["required"], param["default"] is None, bool(param["choices"])

    every = [(verb["name"], param) for verb in _core.verbs() for param in verb["params"]]
    return {kind(param): (verb, param["name"]) for verb, param in every}.values()


@pytest.mark.parametrize(("verb", "argument"), one_of_each_kind())
def test_it_agrees_with_the_loader_on_each_kind_of_argument(verb, argument):
    for sample in SAMPLES:
        document = with_step(verb, {argument: sample})
        faults = [
            fault for fault in faults_on_loading(document) if fault.code != "missing_argument"
        ]
        is_marked = any(len(error.path) > 3 for error in VALIDATOR.iter_errors(document))
        if is_marked:
            assert faults, sample
        else:
            assert not [f for f in faults if f.code in ("invalid_argument", "wrong_type")], sample


def test_the_key_for_editors_changes_nothing(repository):
    path = repository / "examples/patients/plan.json"
    document = {"$schema": "plan.schema.json"} | json.loads(path.read_text())
    VALIDATOR.validate(document)
    for plan in (ip.Plan.from_dict(document), ip.Plan.from_json(json.dumps(document))):
        assert plan.fingerprint() == ip.Plan.from_json(path).fingerprint()
