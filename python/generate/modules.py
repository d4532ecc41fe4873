"""Python source for each registry entry, so that help(), editors and mypy see real signatures."""

import textwrap
from collections.abc import Iterable
from dataclasses import replace
from types import ModuleType

from nanobind.stubgen import StubGen  # type: ignore[import-untyped]

from generate.registry import Entry, Param, Registries, signature

# Their Python spelling is more than a call with the declared parameters; see isoplan/_expr.py.
_BY_HAND = {"struct"}

_TRANSFORMPLAN_FAMILIES = ("col_", "math_", "rows_", "str_", "dt_", "map_")
# The options that we add to its verbs. A test compares what remains with its own signatures.
_OWN_OPTIONS = {
    "col_add_uuid": ["seed"],
    "col_cast": ["strict"],
    "dt_parse": ["strict", "century_start", "dtype"],
    "math_diff_from_agg": ["ignore_nulls"],
    "math_diff_lag": ["nulls_last", "keep_order"],
    "math_rank": ["seed"],
    "math_round": ["mode"],
    "rows_deduplicate": ["nulls_last"],
    "rows_pivot": ["categories", "fill_value", "ignore_nulls"],
    "rows_sort": ["nulls_last"],
    "str_concat": ["ignore_nulls"],
}
_THEIR_KINDS = {"filter": "Filter", "sort_by": "Column"}
_LISTS = ("Columns", "Names", "Keys")

_HEADER = '''"""{doc}"""

# Written by python/generate. Edit the C++ declarations, not this file.
from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from isoplan import _arguments
from isoplan._annotations import type_name
from isoplan._operands import IntoExpr, Key, Node, Number, Rule, TypeLike, Value
from isoplan._operands import Suggesting, column_or_value, spread

if TYPE_CHECKING:
    from isoplan._custom_step import CustomStep
    from isoplan._expr import Expr
    from isoplan._plan import Plan
    from isoplan._schema import SchemaLike
'''


def render(registries: Registries) -> dict[str, str]:
    methods = [entry for entry in registries.functions if entry.spelling == "method"]
    free = [e for e in registries.functions if e.spelling == "free" and e.name not in _BY_HAND]
    return {
        "_verbs.py": _module("The verbs of a plan.", [_verbs_class(registries.verbs)]),
        "_methods.py": _module("The methods of an expression.", _method_classes(methods)),
        "_functions.py": _module(
            "Functions that are not methods. Text given as an operand names a column.",
            ["from isoplan._expr import call as _call", _exports(free), *map(_function, free)],
        ),
        "transformplan/_operations.py": _module(
            "TransformPlan's verbs, with its arguments.", _operations(registries.verbs)
        ),
        "rules.py": _module(
            "Rules for the verb `check`.",
            [_exports(registries.rules), *map(_rule, registries.rules)],
        ),
    }


def stub(core: ModuleType) -> str:
    generator = StubGen(core, include_private=True)
    generator.put(core)
    return f"# mypy: allow-any-generics\n{generator.get()}"


def _module(doc: str, parts: Iterable[str]) -> str:
    return "\n\n".join([_HEADER.format(doc=doc), *(part.rstrip() + "\n" for part in parts)])


def _exports(entries: list[Entry]) -> str:
    return f"__all__ = {[entry.python_name for entry in entries]!r}"


def _class(heading: str, doc: str, members: Iterable[str]) -> str:
    body = "\n\n".join([f'"""{doc}"""', *members])
    return f"class {heading}:\n{textwrap.indent(body, '    ')}"


def _def(entry: Entry, first: list[str], returns: str, result: str) -> str:
    params = entry.python_params
    doc = textwrap.fill(entry.doc, 88)
    if params:
        doc += "\n\nArgs:\n" + "".join(f"    {p.variable}: {p.meaning()}.\n" for p in params)
    doc = doc.replace("\\", "\\\\").replace('"', '\\"')
    parameters = ", ".join([*first, *signature(params, Param.typed)])
    body = textwrap.indent(f'"""{doc}"""\nreturn {result}', "    ")
    return f"def {entry.python_name}({parameters}) -> {returns}:\n{body}"


def _hook(heading: str) -> str:
    return f"def {heading} -> Self:\n    raise NotImplementedError"


def _by_name(params: Iterable[Param]) -> str:
    return "{" + ", ".join(f"{param.name!r}: {param.converted()}" for param in params) + "}"


def _verb(verb: Entry) -> str:
    # A column may be called `self`.
    takes_names = any(param.kind == "NamedExpressions" for param in verb.params)
    result = f"self._then({verb.name!r}, {_by_name(verb.params)})"
    return _def(verb, ["self", "/"] if takes_names else ["self"], "Self", result)


def _verbs_class(verbs: list[Entry]) -> str:
    hook = _hook("_then(self, verb: str, arguments: dict[str, Any])")
    return _class("Verbs", "The base of `Plan`.", [hook, *map(_verb, verbs)])


def _operation(verb: Entry) -> str:
    params = [p for p in verb.params if p.name not in _OWN_OPTIONS.get(verb.name, ())]
    params = [replace(p, kind=_THEIR_KINDS.get(p.name, p.kind)) for p in params]
    saved = ", ".join(
        f"{p.name!r}: {f'_arguments.names({p.name})' if p.kind in _LISTS else p.converted()}"
        for p in params
    )
    each = [repr(param.name) for param in params if param.kind == "EachColumn"]
    result = f"self._add({', '.join([repr(verb.name), f'{{{saved}}}', *each])})"
    return _def(replace(verb, params=params), ["self"], "Self", result)


def _operations(verbs: list[Entry]) -> list[str]:
    theirs = [verb for verb in verbs if verb.name.startswith(_TRANSFORMPLAN_FAMILIES)]
    hook = _hook("_add(self, operation: str, params: dict[str, Any], each: str | None = None)")
    return [
        "from isoplan.transformplan.filters import Filter",
        f"OPERATIONS = {[*(verb.name for verb in theirs), 'join']!r}",
        _class("Operations", "The base of `TransformPlan`.", [hook, *map(_operation, theirs)]),
    ]


def _rule(rule: Entry) -> str:
    result = f"_arguments.rule({rule.name!r}, {_by_name(rule.params)})"
    return _def(rule, [], "dict[str, Any]", result)


def _call(function: Entry, callee: str, operand: str) -> str:
    """Arguments go by position up to a variadic one, and by name otherwise."""
    params = function.python_params
    kinds = [param.kind for param in params]
    split = kinds.index("Operands") + 1 if "Operands" in kinds else 0
    positional = [
        f"*[{operand.format('each')} for each in spread({param.variable})]"
        if param.kind == "Operands"
        else operand.format(param.variable)
        for param in params[:split]
    ]
    named = [
        f"{p.name!r}: {operand.format(p.variable) if p.is_operand else p.converted()}"
        for p in params[split:]
    ]
    return f"{callee}({function.name!r}, [{', '.join(positional)}], {{{', '.join(named)}}})"


def _function(function: Entry) -> str:
    return _def(function, [], "Expr", _call(function, "_call", "column_or_value({})"))


def _method(function: Entry) -> str:
    owner = "self._expr" if function.namespace else "self"
    return _def(function, ["self"], "Expr", _call(function, f"{owner}._call", "{}"))


def _method_classes(methods: list[Entry]) -> list[str]:
    spaces = {entry.namespace: f"{entry.namespace.title()}Methods" for entry in methods}
    del spaces[""]

    def members(space: str) -> list[str]:
        return [_method(entry) for entry in methods if entry.namespace == space]

    keeps_expr = "def __init__(self, expr: Node) -> None:\n    self._expr = expr"
    properties = [
        f"@property\ndef {space}(self) -> {name}:\n    return {name}(self)"
        for space, name in spaces.items()
    ]
    return [
        *(
            _class(
                f"{name}(Suggesting)",
                f"The methods under `Expr.{space}`.",
                [keeps_expr, *members(space)],
            )
            for space, name in spaces.items()
        ),
        # Apart from the methods, whose annotations need the built-in `str` and `list`.
        _class("Namespaces(Node)", "The families of methods.", ["__slots__ = ()", *properties]),
        _class("Methods(Namespaces)", "The base of `Expr`.", ["__slots__ = ()", *members("")]),
    ]
