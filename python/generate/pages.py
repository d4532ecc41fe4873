"""The reference pages."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from generate.registry import Entry, Param, Registries, signature

_NOTICE = "<!-- Written from the C++ declarations by `./dev docs`. Do not edit. -->"

_VERB_FAMILIES = {
    "col": "Columns",
    "rows": "Rows",
    "math": "Numbers",
    "str": "Text",
    "dt": "Dates and times",
    "map": "Mappings and encodings",
}
_FUNCTION_FAMILIES = {
    "scalar": "Values, numbers and logic",
    "aggregate": "Aggregates",
    "window": "Window functions",
    "str": "Text",
    "dt": "Dates and times",
    "list": "Lists",
    "struct": "Structs",
    "map": "Maps",
}

_VERBS = """Each verb is a method of `Plan` in Python, `plan.then("verb", {...})` in C++, and a step
of a [plan file](formats.md), with the same arguments. [The semantics](semantics.md) has the rules
for nulls, numbers and row order."""

_FUNCTIONS = """In Python, `x` stands for any expression and `ip` for the package. In C++ each is
`call("name", {...})`. In [the text form](expressions.md) a function goes by the name in its
heading, or by the others listed. Aggregates work in `aggregate`, or with `over` anywhere."""


def render(registries: Registries) -> dict[str, str]:
    verbs, functions = defaultdict(list), defaultdict(list)
    for verb in registries.verbs:
        family = _VERB_FAMILIES.get(verb.name.partition("_")[0], "Tables and contracts")
        verbs[family].append(_entry(verb, f"plan.{verb.python_name}"))
    verbs["Rules for `check`"] = [_entry(r, f"ip.rules.{r.python_name}") for r in registries.rules]
    for function in registries.functions:
        if function.spelling != "internal" or function.sql:
            family = function.namespace or function.kind
            functions[_FUNCTION_FAMILIES.get(family, family)].append(_function(function))
    return {
        "verbs.md": _page("Verbs", _VERBS, verbs),
        "functions.md": _page("Functions", _FUNCTIONS, functions),
    }


def _page(title: str, introduction: str, sections: Mapping[str, list[str]]) -> str:
    parts = [_NOTICE, f"# {title}", introduction]
    for heading, entries in sections.items():
        parts += [f"## {heading}", *entries]
    return "\n\n".join(parts) + "\n"


def _function(function: Entry) -> str:
    namespace = f"{function.namespace}." if function.namespace else ""
    callees = {
        "method": f"x.{namespace}{function.python_name}",
        "free": f"ip.{function.python_name}",
    }
    notes = []
    if function.spelling == "internal":
        notes.append("Python has it only through `ip.expr`.")
    if function.sql and list(function.sql) != [function.name]:
        notes.append(f"Text form: {', '.join(f'`{name}`' for name in function.sql)}.")
    if function.approximate:
        notes.append("Engines may differ in the last bits of a float result.")
    return _entry(function, callees.get(function.spelling, function.name), notes)


def _entry(entry: Entry, callee: str, notes: Iterable[str] = ()) -> str:
    params = entry.python_params
    parts = [
        f"### `{entry.name}`",
        f"`{callee}({', '.join(signature(params, Param.plain))})`",
        " ".join([entry.doc, *notes]),
    ]
    if params:
        parts.append("\n".join(f"- `{param.variable}`: {param.meaning()}" for param in params))
    return "\n\n".join(parts)


def engines(matrix: str) -> dict[str, str]:
    """The page on engines, which is written by hand up to its last section."""
    mark = "<!-- The rest is written from the support table by `./dev docs`. -->\n"
    page = Path(__file__).resolve().parents[2] / "docs" / "engines.md"
    return {page.name: f"{page.read_text(encoding='utf-8').partition(mark)[0]}{mark}\n{matrix}"}
