"""Random single calls of the functions that engines build from many parts, on many odd values."""

import math
import random
import struct
from decimal import Decimal

import pyarrow as pa

import isoplan as ip
from isoplan import Plan, col
from random_plans import AS_OF

ZONES = ["UTC", "+05:30", "America/New_York", "Australia/Lord_Howe", "Europe/Amsterdam"]
UNITS = ["s", "ms", "us", "ns"]
DATE_CODES = ["%Y-%m-%d", "%d.%m.%Y", "%Y%m%d", "%e %B %Y", "%a %b %-d %Y", "%G-W%V-%u", "%Y %j"]
DATE_CODES += ["%Y Q%q", "%m/%d/%Y %A", "%Y年%m月", "%G %V %w"]
TIME_CODES = ["%T", "%R", "%I:%M %p", "%H%M%S", "%T%.f", "%T%.3f", "%k:%M:%S.%f", "%l%P %6f"]
WRITTEN_ONLY = ["%C|%y|%g|%U|%W|%_d|%-H|%_Y|%s", "%c", "%%", ""]
PATTERNS = [r"a*", r"\bb\w*", r"\B", r"^a|b$", r"(a)|(b)", r"(a*)+b", r"(?m)^", r"(\w+)@(\w+)\.\w+"]
PATTERNS += [r"(a|)(b?)", r"\s*", r"(?i)σ.", r"(|a)*", r"$", r"(é)?.", r"a*?", r"(\w{90})|a"]
LETTERS = "aab b\n.'@ΣΣΑσßİǅéʰ\u0301😀ƛɤ\ua7cbʕ\0"
SPOILERS = " 0019+-.,:eETZz\t"


class RandomCall:
    """Has what `fuzz.check` reads of a RandomCase."""

    has_extremes = False

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        makers = [self.cast, self.cast, self.parse, self.parse, self.arithmetic, self.arithmetic]
        makers += [self.format, self.time, self.text, self.text, self.nested, self.nested]
        while True:
            # A bad value ends a strict call, so that few rows show more than many.
            self.rows = self.pick([1, 3, 60, 60])
            self.columns = {"row": pa.array(range(self.rows))}
            self.texts = ["".join(self.random.choices(LETTERS, k=n // 5)) for n in range(40)]
            try:
                plan = self.pick(makers)()
                plan = plan if isinstance(plan, Plan) else Plan().derive(result=plan)
                plan.dry_run(self.inputs(plan), as_of=AS_OF).raise_if_invalid()
            except (ip.PlanError, ip.UnsupportedError):
                continue
            self.stages = [plan]
            return

    def inputs(self, _plan):
        return {"data": pa.table(self.columns)}

    def integer(self, bits):
        size = self.random.getrandbits(self.pick([1, 3, 8, bits // 2, bits]))
        return self.pick([size, size, -size, size // 10 * 10 + 5, 2**bits - 1 - size % 3])

    def float(self):
        (any_bits,) = struct.unpack("d", self.random.randbytes(8))
        short = float(f"{self.integer(12)}e{self.random.randint(-9, 18)}")
        odd = self.pick([0.0, -0.0, math.inf, -math.inf, math.nan, 5e-324, 2.0**63, 0.1, 1e38])
        return self.pick(
            [any_bits, short, short, odd, float(self.integer(64)), self.integer(9) / 8]
        )

    def value(self, kind):
        if self.random.random() < 0.08:
            return None
        some = range(self.pick([0, 1, 2, 3]))
        if pa.types.is_map(kind):
            keys = (self.value(kind.key_type) for _ in some)
            distinct = {repr(key): key for key in keys if key is not None}
            return [(key, self.pick([None, 1, 1])) for key in distinct.values()]
        if pa.types.is_list(kind):
            return [self.value(kind.value_type) for _ in some]
        if pa.types.is_struct(kind):
            return {field.name: self.value(field.type) for field in kind}
        if pa.types.is_decimal(kind):
            most = 10**kind.precision - 1
            digits = self.integer(most.bit_length()) * self.pick([1, 1, 10**kind.scale // 2])
            return Decimal(f"{max(-most, min(digits, most))}e-{kind.scale}")
        if pa.types.is_floating(kind):
            return self.float()
        if pa.types.is_time(kind):
            return self.integer(47) % (86_400 * 1000 ** UNITS.index(kind.unit))
        if pa.types.is_timestamp(kind) and self.random.random() < 0.7:
            # Around two changes of the clock, or anywhere in 300 years.
            near = self.pick([1_710_054_000, 1_730_613_600]) + self.integer(15)
            per_second = 1000 ** UNITS.index(kind.unit)
            seconds = self.pick([near, self.random.randint(-(2**32), 2**32)])
            return seconds * per_second + self.pick([0, self.integer(30) % per_second])
        makers = {
            pa.bool_(): lambda: self.pick([True, False]),
            pa.int8(): lambda: self.pick([0, 1, 2]),
            pa.int16(): lambda: self.random.randint(-2, 66),
            pa.uint64(): lambda: abs(self.integer(63)) * self.pick([1, 2]),
            pa.date32(): lambda: self.pick([self.integer(28), self.random.randint(-9, 30_000)]),
            pa.string(): lambda: self.pick(self.texts),
            pa.binary(): lambda: (
                self.pick(LETTERS).encode()[: self.pick([2, 4])]
                + self.pick([b"", b"", b"\xed\xa0\x80", b"\xc0\x80", b"\xf4\x90\x80\x80", b"\x80"])
            ),
        }
        return makers.get(kind, lambda: self.integer(63))()

    def add(self, values):
        name = f"c{len(self.columns)}"
        self.columns[name] = values
        return col(name)

    def column(self, kind):
        return self.add(pa.array([self.value(kind) for _ in range(self.rows)], kind))

    def decimal(self):
        precision = self.pick([1, 5, 15, 19, 30, 37, 38, 38])
        return pa.decimal128(precision, min(precision, self.pick([0, 1, 2, 7, 20, 38])))

    def number(self):
        others = [pa.int64(), pa.uint64(), pa.int16(), pa.float64(), pa.float64(), pa.float32()]
        return self.pick([self.decimal(), self.pick(others)])

    def datetime(self):
        return pa.timestamp(self.pick(UNITS), self.pick([None, self.pick(ZONES)]))

    def temporal(self):
        time = self.pick([pa.time32("ms"), pa.time64("us"), pa.time64("ns")])
        return self.pick([pa.date32(), time, self.datetime(), pa.duration(self.pick(UNITS))])

    @staticmethod
    def name_of(kind):
        table = pa.table({"x": pa.array([], kind)})
        return dict(Plan().dry_run(table).output_schema)["x"]

    def strict(self):
        return self.rows < 60

    def cast(self):
        source = self.pick([self.number(), self.number(), self.temporal(), pa.binary(), pa.bool_()])
        target = self.pick([self.name_of(self.number()), "String"])
        return self.column(source).cast(target, strict=self.strict())

    def spoiled(self, written):
        """A text column of what the native engine writes, with slips in some of its rows."""
        try:
            texts = Plan().derive(text=written).process(self.inputs(None), audit="off")[0]["text"]
        except ip.DataError:
            return col("row")

        def spoil(text):
            at = self.random.randint(0, len(text))
            slip = text[:at] + self.pick(SPOILERS) + text[at + self.pick([0, 1]) :]
            longer = text + self.pick(["e2", "E-40", "5", "0" * 40, "+01", " -0330", "Z"])
            return self.pick([text, text, text, f" {text.upper()}\n", slip, text[:at], longer])

        return self.add(pa.array([text and spoil(text) for text in texts.to_pylist()], pa.string()))

    def parse(self):
        family = self.pick([self.number, self.temporal])
        kind = family()
        text = self.spoiled(self.column(kind).cast("String"))
        return text.cast(self.name_of(self.pick([kind, family()])), strict=self.strict())

    def format(self):
        date, time = self.pick(DATE_CODES), self.pick(TIME_CODES)
        both = self.pick([f"{date} {time}", f"{date} {time}%z", "%s", "%+", "%s %:z"])
        source = self.column(self.pick([self.datetime(), self.datetime(), self.temporal()]))
        spelling = self.pick([date, time, both, both, self.pick(WRITTEN_ONLY)])
        if self.pick([True, False, False]):
            return source.dt.to_string(spelling)
        text, strict = self.spoiled(source.dt.to_string(spelling)).str, self.strict()
        if spelling != both:
            return (text.to_date if spelling == date else text.to_time)(spelling, strict=strict)
        unit, zone = self.pick(UNITS), self.pick([None, *ZONES])
        return text.to_datetime(spelling, time_unit=unit, time_zone=zone, strict=strict)

    def arithmetic(self):
        kind = self.number()
        a, b = self.column(kind), self.column(self.pick([kind, self.number()]))
        b = self.pick([b, b, b, ip.lit(self.pick([3, -1, 0.1, 63, Decimal("-0.25")]))])
        mode = self.pick(["half_to_even", "half_away_from_zero"])
        places = self.pick([0, 1, 2, 6, 18, 19, 38, 39])
        small = self.column(pa.int16())
        results = [a + b, a - b, a * b, a // b, a % b, a < b, a >= b, a.floor(), a.ceil()]
        results += [a == a.cast("Float64"), a > a.cast("Float64"), small ** self.pick([small, b])]
        results += [a.round(self.pick([places, -places]), mode=mode), a % b, a // b]
        return self.pick([*results, *[a.div(b, places, mode=mode)] * 4])

    def time(self):
        moment, zone = self.column(self.datetime()).dt, self.pick([None, *ZONES])
        small, large = self.column(pa.int16()), self.column(pa.int64())
        results = [
            moment.replace_time_zone(zone, ambiguous=self.pick(["earliest", "latest"])),
            moment.truncate(self.pick(["1h", "1d", "1mo", "300000y", "20000w"])),
            moment.offset_by(self.pick(["1d", "-7mo"])),
            moment.hour(),
            ip.date(self.pick([small, large]), small // 4, small // 2, strict=self.strict()),
            ip.duration(
                weeks=small, seconds=large // 10**9, **{self.pick(["days", "nanoseconds"]): large}
            ),
            ip.expr(f"random(c3, {self.pick(['c2', '-7'])})"),
            ip.expr(f"random_text(c3, {self.pick(['c3', '7'])}, '**x-y*é*é***********')"),
            ip.uuid(),
        ]
        return self.pick(results)

    def text(self):
        text, other = self.column(pa.string()).str, self.column(pa.string()).str.head(1)
        pattern, small = self.pick(PATTERNS), self.column(pa.int16()) // 8 - 4
        group, value = self.pick([0, 1, 2]), self.pick(["", "-", "<$0\\>", "$2$1"])
        results = [text.to_lowercase(), text.to_lowercase(), text.to_uppercase()]
        results += [text.starts_with(other), text.ends_with(other), text.slice(small, small + 3)]
        results += [text.strip_prefix(other), text.strip_suffix(other), text.contains(pattern)]
        results += [text.replace(pattern, value), text.replace_all(pattern, value)] * 2
        return self.pick([*results, text.extract(pattern, group), text.count_matches(pattern)])

    def nested_type(self, leaf, shape):
        if not shape:
            return leaf
        inner = self.nested_type(leaf, shape[1:])
        if shape[0] == "map":
            return pa.map_(inner, pa.int64())
        return pa.list_(inner) if shape[0] == "list" else pa.struct({"a": inner, "b": pa.int8()})

    def nested(self):
        leaves = [pa.int8(), pa.string(), pa.bool_()]
        self.texts = ["1", "01", "2", "x"]  # So that keys meet, and casts may succeed.
        shape = self.random.choices(["list", "struct"], k=self.pick([0, 1, 1]))
        shape.insert(self.pick([0, len(shape)]), self.pick(["list", "struct", "map", "map"]))
        leaf = self.pick(leaves if "map" in shape else [*leaves, pa.float64(), self.decimal()])
        kind = self.nested_type(leaf, shape)
        a, b = self.column(kind), self.column(kind)
        part = self.column(self.nested_type(leaf, shape[1:]))
        target = self.name_of(self.nested_type(self.pick([*leaves, pa.float32()]), shape))
        results = [a.cast(target, strict=self.strict())] * 3
        results += [a == b, a.eq_missing(b), ip.make_list(a, b), ip.concat_list(a, b, part)]
        results += [a.list.contains(part), ip.make_list(a).list.contains(b), a.n_unique().over()]
        results += [a.map.get(part), a.map.keys(), a.map.values(), a.list.join(part)]
        results += [ip.make_map(part, a, self.column(self.nested_type(leaf, shape[1:])), b)]
        results += [ip.make_map("k", a, "l", b), a.is_in([[], [1], [None]]), ip.len().over(a)]
        results += [Plan().aggregate("c1", n=ip.len()), Plan().rows_unique("c1")]
        return self.pick([*results, Plan().join(Plan(), left_on="c1", right_on="c2", suffix="_r")])
