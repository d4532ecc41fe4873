"""Writes a target's first inputs and its dictionary, from the project's own cases and docs.

Usage: seeds.py TARGET FOLDER
"""

import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CASES = [
    case for path in sorted(ROOT.glob("corpus/*.json")) for case in json.loads(path.read_text())
]
PAGES = {
    "csv": ["files"],
    "date_format": ["files", "semantics"],
    "document": ["formats", "verbs"],
    "expression": ["expressions", "functions", "formats"],
    "regex": [],
}
TOKENS = {
    "date_format": "%Y %C %y %G %g %q %m %b %B %d %e %j %V %U %W %u %w %a %A %H %k %I %l %p %P %M "
    "%S %f %z %s %F %D %v %T %R %r %c %+ %% %.f %.3f %9f %:z %-d %_m",
    "regex": r"(?i) (?m) (?s) (?U) (?-i: (?: (?P<a> (?<b> \b \B \A \z \d \W \s \pL \P{Greek} \Q \E "
    r"\x{10ffff} \x41 \012 [^ [[:alpha:]] {2} {0,3} {2,} {1000} *? +? ?? $1 ${a} $$ é K",
}


def as_bytes(text):
    return bytes.fromhex(text["$bytes"]) if isinstance(text, dict) else text.encode()


def literals_and_cells(function):
    """Each quoted argument of the corpus's calls to such a function, with each text it is given."""
    for case in CASES:
        if re.search(function, case.get("expr", "")):
            cells = [cell for column in case["input"].values() for cell in column]
            for literal in re.findall(r"'([^']*)'", case["expr"]):
                yield from ((literal, cell) for cell in cells[:6] if isinstance(cell, str))


def csv():
    for case in json.loads((ROOT / "tests/cpp/io/read_cases.json").read_text()):
        if case.get("file", "csv").endswith("csv"):
            options = json.dumps(case["options"]) if "options" in case else ""
            yield f"{options}\n".encode() + as_bytes(case["text"])


def date_format():
    for form, cell in literals_and_cells(r"to_(date|time|string)"):
        yield f"{form}\n{cell}".encode()


def document():
    for case in CASES:
        schemas = {
            name: dict(heading.rsplit(": ", 1) for heading in table if heading.count(": ") == 1)
            for name, table in case.get("inputs", {"data": case.get("input", {})}).items()
        }
        if "steps" in case:
            plan = {"format": "isoplan.plan", "version": 1, "schemas": schemas}
            yield json.dumps(plan | {"steps": case["steps"]}).encode()
        elif "plan" in case:
            yield json.dumps(case["plan"]).encode()
    for path in ROOT.glob("tests/golden/*/*.json"):
        yield json.dumps(json.loads(path.read_text()), separators=(",", ":")).encode()


def expression():
    return (case["expr"].encode() for case in CASES if "expr" in case)


def regex():
    for pattern, cell in literals_and_cells(r"str\.(contains|count_matches|extract|replace)"):
        yield f"{pattern}\n<$0>\n{cell}".encode()


def dictionary(target):
    words = set(TOKENS.get(target, "").split())
    for page in PAGES[target]:
        for code in re.findall(
            r"`+([^`]+)`+|^#+ (\S+)$", (ROOT / f"docs/{page}.md").read_text(), re.M
        ):
            words.update(re.findall(r"[^\s,()\"]{2,24}", "".join(code)))
    return "".join(
        '"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in sorted(words)
    )


def main(target, folder):
    kept = json.loads((ROOT / f"tests/fuzz/inputs/{target}.json").read_text()).values()
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate([*map(as_bytes, kept), *globals()[target]()]):
        (folder / "inputs" / f"seed-{number}").write_bytes(seed)
    (folder / "dictionary").write_text(dictionary(target))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
