"""Random well-typed plans from the registries of verbs and functions, and tables to run them on."""

import datetime as dt
import math
import random
from decimal import Decimal

import pyarrow as pa

import isoplan as ip
from isoplan import Plan, _core, col
from isoplan._expr import call

NAMES = [
    "^a$",
    "*",
    "a",
    "A",
    "a.b",
    'q"t',
    "it's",
    "`",
    " ",
    "é😀",
    "select",
    "c1",
    "$1",
    "?",
    "\\",
]
NAMES += ["k", "x y", "%s", "{0}", "a,b", "0", "len", "literal", "--", ":p"]
TEXTS = [
    "",
    "a",
    "b",
    "ab",
    "A",
    " a ",
    "a,b,,c",
    "ß",
    "İ",
    "ΟΣ",
    "é😀",
    "\ta\n",
    "\xa0x",
    "'",
    "\\",
]
TEXTS += ["12", "-7", " +3 ", "1.5", "1e3", "nan", "true", "2024-02-29", "٣", "%_", "$1"]
DAYS = [0, -1, 18_630, 19_782, 19_753, 20_087, 11_016, -25_508]
MICROS = [0, -1, 1_710_037_800_000_000, 1_730_611_800_000_000, 1_709_164_800_500_000]
# Each type's ordinary values, and then its extremes.
VALUES = {
    pa.int64(): ([0, 1, 2, 3, -1, -7, 100], [2**63 - 1, -(2**63), 2**53 + 1, 2**32]),
    pa.int32(): ([0, 1, 2, -2, 12], [2**31 - 1, -(2**31)]),
    pa.int8(): ([0, 1, -3], [127, -128]),
    pa.uint64(): ([0, 1, 5], [2**64 - 1, 2**63]),
    pa.float64(): (
        [0.0, -0.0, 0.5, 2.5, -2.5, 0.1, 3.0, 2.675, 49.0, math.nan, math.inf, -math.inf],
        [1.7e308, -1.7e308, 5e-324, 2.0**63, 1e19, 1e-5],
    ),
    pa.float32(): ([0.0, -0.0, 1.5, 0.1, math.nan], [3e38, 16_777_216.0]),
    pa.decimal128(10, 2): (
        [Decimal(text) for text in ("0", "1.25", "-0.15", "2.50", "3")],
        [Decimal("99999999.99"), Decimal("-99999999.99")],
    ),
    pa.bool_(): ([True, False], []),
    pa.string(): (TEXTS, ["9223372036854775808", "1e999", "x" * 300]),
    pa.binary(): ([b"", b"a", b"\xff\x00"], []),
    pa.date32(): (DAYS, [-719_162, 2_932_896]),
    pa.timestamp("us"): (MICROS, [-62_135_596_800_000_000, 253_402_300_799_999_999]),
    pa.timestamp("us", "America/New_York"): (MICROS, [4_118_000_000_000_000]),
    pa.time64("us"): ([0, 3_723_500_000], [86_399_999_999]),
    pa.duration("us"): ([0, 1, -129_600_000_000, 86_400_000_000], [2**62]),
    pa.list_(pa.int64()): ([[], [1], [2, None, 1]], []),
    pa.list_(pa.string()): ([[], ["a", "é"], [None]], []),
    pa.struct({"*": pa.int64()}): ([{"*": 1}, {"*": None}], []),
    pa.map_(pa.string(), pa.int64()): ([[], [("a", 1), ("b", None)]], []),
}
COMMON = [pa.int64(), pa.int64(), pa.float64(), pa.string(), pa.bool_(), pa.date32()]

NUMBERS = ("Int", "UInt", "Float", "Decimal")
# The types to draw from, by a word in what a parameter accepts.
FAMILIES = {
    "numeric": NUMBERS,
    "integer": ("Int", "UInt"),
    "string": ("String",),
    "boolean": ("Boolean",),
    "date": ("Date",),
    "duration": ("Duration",),
    "temporal": ("Date", "Time", "Duration"),
    "list": ("List",),
    "struct": ("Struct",),
    "map": ("Map",),
}
LITERALS = {
    "Int": [0, 1, 2, -1, 3, 10, -4],
    "Float": [0.5, 0.0, -2.5, 10.0],
    "Decimal": [Decimal("1.5")],
    "String": TEXTS,
    "Boolean": [True, False],
    "Date": [dt.date(2024, 2, 29)],
    "Duration": [dt.timedelta(days=1), dt.timedelta(hours=-5)],
}
TYPES = ["Int64", "Int8", "UInt64", "Float64", "Float32", "String", "Boolean", "Decimal(12,3)"]
TYPES += ["Date", "Datetime", "Datetime(ms)", "Time", "Duration"]
TEXT_OPTIONS = {
    "pattern": ["a", r"\d+", r"(\w)(b)?", "^a|b$", r"\s*", "(?i)(a|ab)", ".", "a%", "(,)", r"\bb"],
    "value": ["", "-", "$1", "$$", "\\"],
    "format": ["%Y-%m-%d", "%d %b %Y %H:%M", "%G-W%V", "%H:%M:%S%.f"],
    "fmt": ["%Y-%m-%d", "%d.%m.%Y"],
    "every": ["1d", "1w", "3mo", "1y", "15m", "2d"],
    "by": [",", "a", "1mo", "-1y2d", "36h"],
    "time_zone": ["UTC", "America/New_York", "Asia/Kolkata"],
    "name": ["*", "n"],
}
FUNCTIONS = [function for function in _core.functions() if function["name"] != "alias"]
# These take what is not drawn here, such as rules and schemas.
VERBS = [
    verb
    for verb in _core.verbs()
    if not {"Rules", "Schema", "Custom"} & {param["kind"] for param in verb["params"]}
]
AS_OF = dt.date(2026, 1, 1)


class RandomCase:
    """A plan and its inputs, which depend on the seed alone."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_extremes = self.random.random() < 0.4
        self.names = 0
        data = self.table(self.random.choice([0, 1, 7, 12, 12, 25, 25, 40]))
        self.tables = {"data": data, "other": self.table(6, data.schema)}
        self.plan = Plan()
        self.schema = self.schema_of(self.plan)
        self.stages = [self.plan]  # The plan so far, after each step.
        for _ in range(self.random.randint(1, 4)):
            self.add_step()

    def inputs(self, plan):
        reads_other = '"other"' in plan.to_json()
        return self.tables if reads_other else {"data": self.tables["data"]}

    def schema_of(self, plan):
        preview = plan.dry_run(self.inputs(plan), as_of=AS_OF)
        preview.raise_if_invalid()
        schema = preview.output_schema
        return schema and dict(schema)

    def table(self, rows, schema=None):
        if schema is None:
            kinds = COMMON + self.random.sample(list(VALUES), 4)
            schema = pa.schema(zip(self.random.sample(NAMES, len(kinds)), kinds, strict=True))
        columns = []
        for field in schema:
            ordinary, extremes = VALUES[field.type]
            pool = ordinary + extremes if self.has_extremes else ordinary
            pool = [*self.random.choices(pool, k=self.random.choice([2, 5, 12])), None]
            columns.append(pa.array(self.random.choices(pool, k=rows), field.type))
        return pa.table(columns, schema)

    def makers(self):
        return [*[self.derive] * 3, self.window, self.aggregate, self.join, *[self.any_verb] * 3]

    def add_step(self):
        make = self.random.choice(self.makers())
        for _ in range(20 if self.schema else 0):
            try:
                plan = make()
                self.plan, self.schema = plan, self.schema_of(plan)
            except (ip.PlanError, ip.UnsupportedError):
                continue
            self.stages.append(plan)
            return

    def chance(self, share):
        return self.random.random() < share

    def new_name(self):
        self.names += 1
        return f"{self.random.choice(NAMES)}{self.names}"

    def family(self, accepts):
        starts = [s for word, some in FAMILIES.items() if word in accepts.lower() for s in some]
        return tuple(starts or [self.random.choice(list(self.schema.values()))])

    def column(self, starts=("",)):
        fitting = [name for name, kind in self.schema.items() if kind.startswith(starts)]
        return self.random.choice(fitting or list(self.schema))

    def columns(self, least=1):
        return list(dict.fromkeys(self.column() for _ in range(self.random.randint(least, 2))))

    def literal(self, starts):
        pools = [pool for kind, pool in LITERALS.items() if any(s.startswith(kind) for s in starts)]
        return self.random.choice(self.random.choice(pools or [[None]]))

    def operand(self, starts, depth, *, first):
        if depth and self.chance(0.25):
            return self.expression("scalar", depth - 1, exact=True)
        if not first and self.chance(0.4):
            return ip.lit(self.literal(starts))
        return col(self.column(starts))

    def expression(self, kind, depth=1, *, exact=False):
        function = self.random.choice([f for f in FUNCTIONS if f["kind"] == kind])
        # Their last bits may differ, which another function could make a large difference of.
        if exact and (function["approximate"] or function["name"].startswith("log")):
            return col(self.column())
        operands, options, shared = [], {}, self.family("any")
        for param in function["params"]:
            fixed = any(word in param["accepts"].lower() for word in FAMILIES)
            starts = self.family(param["accepts"]) if fixed and self.chance(0.9) else shared
            if not param["kind"].startswith("Operand"):
                if param["required"] or self.chance(0.5):
                    options[param["name"]] = self.argument(param, shared)
                continue
            for _ in range(self.random.randint(1, 3) if param["kind"] == "Operands" else 1):
                operand = self.operand(starts, depth, first=not operands)
                if param["required"] or param["kind"] == "Operands":
                    operands.append(operand)
                elif self.chance(0.7):
                    options[param["name"]] = operand
        return call(function["name"], operands, options)

    def condition(self):
        starts = self.family("any")
        operands = [self.operand(starts, 1, first=first) for first in (True, False)]
        return call(self.random.choice(["lt", "ge", "eq", "ne"]), operands, {})

    def argument(self, param, starts):
        pick = self.random.choice
        if param["choices"]:
            return pick(param["choices"])
        makers = {
            "Column": lambda: self.column(self.family(param["accepts"])),
            "Columns": self.columns,
            "NewColumn": self.new_name,
            "Names": lambda: [self.new_name(), self.new_name()],
            "Boolean": lambda: self.chance(0.5),
            "Integer": lambda: pick([0, 1, 2, 2, 3, 5, -1, -2]),
            "Number": lambda: pick([0, 0.25, 0.5, 0.9, 1, 2, -3]),
            "Text": lambda: pick(TEXT_OPTIONS.get(param["name"], TEXTS)),
            "Literal": lambda: self.literal(starts),
            "List": lambda: sorted({self.literal(starts[:1]) for _ in range(3)}, key=str),
            "Mapping": lambda: [[self.literal(starts), pick(TEXTS)] for _ in range(3)],
            "TypeName": lambda: pick(TYPES),
            "Expression": self.condition,
            "NamedExpressions": lambda: [self.condition().alias(self.new_name())._core],
            "Plan": lambda: pick([self.plan, Plan("other")]),
        }
        same = {
            "EachColumn": "Column",
            "Keys": "Columns",
            "Name": "NewColumn",
            "Booleans": "Boolean",
        }
        return makers[same.get(param["kind"], param["kind"])]()

    def any_verb(self):
        verb = self.random.choice(VERBS)
        starts = self.family("any")
        arguments = {}
        for param in verb["params"]:
            if param["required"] or self.chance(0.4):
                arguments[param["name"]] = given = self.argument(param, starts)
                if param["kind"].endswith("Column") and given in self.schema:
                    starts = (self.schema[given],)
        return self.plan._then(verb["name"], arguments)

    def derive(self):
        value = self.expression("scalar")
        if self.chance(0.15):
            value = ip.when(self.condition()).then(value)
        elif self.chance(0.15):
            value = col(self.column()).cast(self.random.choice(TYPES), strict=self.chance(0.3))
        return self.plan.derive(value.alias(self.new_name()))

    def window(self):
        pick = self.random.choice
        kind = pick(["window", "aggregate"])
        frame = {}
        if kind == "aggregate" and self.chance(0.7):
            frame[pick(["rows", "range"])] = (pick([None, -2, 0, 1]), pick([None, -1, 0, 3]))
        value = self.expression(kind).over(
            [col(name) for name in self.columns(0)],
            order_by=[col(name) for name in self.columns(0)],
            descending=self.chance(0.3),
            nulls_last=self.chance(0.7),
            **frame,
        )
        return self.plan.derive(value.alias(self.new_name()))

    def aggregate(self):
        values = [self.expression("aggregate").alias(self.new_name()) for _ in range(2)]
        return self.plan.aggregate(self.columns(0), *values)

    def join(self):
        return self.plan.join(
            self.random.choice([Plan("other"), self.plan]),
            self.columns(),
            self.random.choice(["inner", "left", "right", "full", "semi", "anti"]),
            suffix=self.new_name(),
            nulls_equal=self.chance(0.3),
            validate="m:1" if self.chance(0.1) else None,
        )


class RandomChain(RandomCase):
    """Longer plans of the steps around which an engine may put off filtering or ordering rows."""

    def add_step(self):
        for _ in range(2):
            super().add_step()

    def makers(self):
        def lookup():
            keys = self.columns()
            right = self.plan.aggregate(keys, ip.len().alias(self.new_name()))
            return self.plan.join(right, keys, self.random.choice(["inner", "left"]))

        return [
            *(self.derive, self.window, self.join, lookup),
            lambda: self.plan.aggregate(
                self.columns(), col(self.column()).first().alias(self.new_name())
            ),
            lambda: self.plan.rows_filter(self.condition()),
            lambda: self.plan.rows_drop_nulls(self.columns()),
            lambda: self.plan.rows_sort(self.columns()),
            lambda: self.plan.rows_unique(self.columns()),
            lambda: self.plan.rows_head(5),
            lambda: self.plan.union(self.plan),
            lambda: self.plan.check(
                ip.rules.unique(self.columns()), policy="warn", name=self.new_name()
            ),
        ]
