"""Files of format 1, which every release must open whole. They are added to, never rewritten."""

import hashlib
import json
from pathlib import Path

import pytest

import isoplan as ip

GOLDEN = Path(__file__).parents[1] / "golden"
FINGERPRINTS = json.loads((GOLDEN / "fingerprints.json").read_text())


def digest(document):
    """Of the canonical form, as docs/formats.md defines it."""
    text = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("plans/*.json")), ids=lambda path: path.stem)
def test_a_fingerprint_follows_its_definition(path):
    assert digest(json.loads(path.read_text())) == FINGERPRINTS[path.name]


@pytest.fixture(params=["visits", "branches", "failed"])
def stored(request, monkeypatch):
    monkeypatch.chdir(GOLDEN / "protocols")
    return Path(f"{request.param}.json")


def test_a_protocol_opens_whole(stored):
    document = json.loads(stored.read_text())
    protocol = ip.Protocol.from_json(stored)
    assert json.loads(protocol.to_json()) == document
    assert document.pop("sha256") == digest(document)
    assert protocol.input_hash in protocol.summary()
    assert protocol.input_hash in protocol.to_html()
    assert protocol.to_table().num_rows == len(document["steps"]) + len(document["inputs"])
    assert protocol.to_openlineage()[1]["run"]["runId"] == document["run_id"]


@pytest.mark.parametrize(("name", "params"), [("visits", {"salt_3": "pepper"}), ("branches", {})])
def test_a_protocol_verifies(name, params, monkeypatch):
    monkeypatch.chdir(GOLDEN / "protocols")
    protocol = ip.Protocol.from_json(f"{name}.json")
    assert ip.verify(protocol, params=params).outcome == "same"

    edited = protocol.to_dict()
    edited["outputs"][0]["shape"][0] += 1
    assert ip.verify(ip.Protocol.from_dict(edited), params=params).outcome == "record_edited"
