"""Dates, times and zones against Python's datetime and zoneinfo, on seeded random values."""

import calendar
import random
import zoneinfo
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pytest

import isoplan as ip
from isoplan import col
from one_column import differences, evaluate, evaluate_array

x = col("x")
EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
rng = random.Random(5)


def moments(first_year, last_year, count):
    start = datetime(first_year, 1, 1)
    span = (datetime(last_year, 12, 31) - start) // MICROSECOND
    return [start + rng.randrange(span) * MICROSECOND for _ in range(count)]


MOMENTS = moments(1100, 9900, 1000) + moments(1968, 1971, 500) + moments(2023, 2025, 500)
YEAR_ENDS = [date(year, 1, 1) + timedelta(n) for year in range(1890, 1930) for n in range(-4, 4)]
DATES = [moment.date() for moment in MOMENTS] + YEAR_ENDS


def add_months(value, months):
    year, month = divmod(value.year * 12 + value.month - 1 + months, 12)
    day = min(value.day, calendar.monthrange(year, month + 1)[1])
    return value.replace(year=year, month=month + 1, day=day)


def midnight(value):
    return value if type(value) is date else datetime(value.year, value.month, value.day)


def days_since_1970(value):
    return value.toordinal() - EPOCH.toordinal()


OF_DATES = {
    "year": (x.dt.year(), lambda d: d.year),
    "quarter": (x.dt.quarter(), lambda d: (d.month - 1) // 3 + 1),
    "month": (x.dt.month(), lambda d: d.month),
    "day": (x.dt.day(), lambda d: d.day),
    "iso_year": (x.dt.iso_year(), lambda d: d.isocalendar().year),
    "week": (x.dt.week(), lambda d: d.isocalendar().week),
    "weekday": (x.dt.weekday(), lambda d: d.isoweekday()),
    "ordinal_day": (x.dt.ordinal_day(), lambda d: d.timetuple().tm_yday),
    "is_leap_year": (x.dt.is_leap_year(), lambda d: calendar.isleap(d.year)),
    "month_start": (x.dt.month_start(), lambda d: d.replace(day=1)),
    "month_end": (
        x.dt.month_end(),
        lambda d: d.replace(day=calendar.monthrange(d.year, d.month)[1]),
    ),
    "+1y1mo2d": (x.dt.offset_by("1y1mo2d"), lambda d: add_months(d, 13) + timedelta(2)),
    "-1q1w": (x.dt.offset_by("-1q1w"), lambda d: add_months(d, -3) - timedelta(7)),
    "1w": (x.dt.truncate("1w"), lambda d: midnight(d) - timedelta(d.weekday())),
    "10d": (x.dt.truncate("10d"), lambda d: midnight(d) - timedelta(days_since_1970(d) % 10)),
    "1q": (
        x.dt.truncate("1q"),
        lambda d: midnight(d).replace(month=(d.month - 1) // 3 * 3 + 1, day=1),
    ),
    "10y": (x.dt.truncate("10y"), lambda d: midnight(d).replace(d.year // 10 * 10, 1, 1)),
}
OF_TIMES = {
    "date": (x.dt.date(), datetime.date),
    "time": (x.dt.time(), datetime.time),
    "hour": (x.dt.hour(), lambda t: t.hour),
    "minute": (x.dt.minute(), lambda t: t.minute),
    "second": (x.dt.second(), lambda t: t.second),
    "millisecond": (x.dt.millisecond(), lambda t: t.microsecond // 1000),
    "nanosecond": (x.dt.nanosecond(), lambda t: t.microsecond * 1000),
    "7m": (x.dt.truncate("7m"), lambda t: t - (t - EPOCH) % timedelta(minutes=7)),
    "-90m": (x.dt.offset_by("-90m"), lambda t: t - timedelta(minutes=90)),
    "hours": ((x - EPOCH).dt.total_hours(), lambda t: int((t - EPOCH) / timedelta(hours=1))),
}


@pytest.mark.parametrize("name", OF_DATES)
@pytest.mark.parametrize("values", [DATES, MOMENTS], ids=["dates", "datetimes"])
def test_calendar_functions(name, values):
    assert differences(*OF_DATES[name], values) == []


@pytest.mark.parametrize("name", OF_TIMES)
def test_clock_functions(name):
    assert differences(*OF_TIMES[name], MOMENTS) == []


@pytest.mark.parametrize("period", [7, 8_192, 60_000_000, 86_400_000_000])
def test_division_of_ticks_is_exact_at_every_size(period):
    near = [rng.getrandbits(bits) // period * period for bits in range(64) for _ in range(9)]
    values = [sign * n + step for n in near for sign in (1, -1) for step in (-1, 0, 1)]
    start = x.cast("Datetime(us)").dt.truncate(f"{period}us").cast("Int64")
    assert differences(start, lambda n: n - n % period, values) == []
    minutes = x.cast("Duration(us)").dt.total_minutes()
    assert differences(minutes, lambda n: abs(n) // 60_000_000 * (1 if n > 0 else -1), values) == []


def test_parts_of_dates_beyond_pythons_range():
    days = [-(2**31), 2**31 - 1, *(rng.randrange(-(2**31), 2**31) for _ in range(500))]
    cycles = [divmod(day, 146_097) for day in days]
    dates = [(400 * count, date(1970, 1, 1) + timedelta(rest)) for count, rest in cycles]
    parts = ip.concat_str(
        [x.dt.year(), x.dt.ordinal_day(), x.dt.week(), x.dt.weekday()], separator=" "
    )
    expected = [f"{d.year + years} {d:%-j %-V %u}" for years, d in dates]
    assert evaluate(parts, x=pa.array(days, pa.date32())) == expected


def test_age_counts_birthdays():
    def age(birth, on):
        return on.year - birth.year - ((on.month, on.day) < (birth.month, birth.day))

    near_birthdays = [
        add_months(d, 12 * rng.randint(-2, 90)) + timedelta(rng.randint(-1, 1)) for d in DATES
    ]
    assert differences(x.dt.age_years(col("on")), age, DATES, on=near_birthdays) == []
    on = date(2025, 2, 28)
    assert differences(x.dt.age_years(on), lambda birth: age(birth, on), DATES) == []


def test_writing_agrees_with_strftime():
    codes = "%Y %C %y %G %g %m %b %B %d %e %j %V %U %W %u %w %a %A %H %k %I %l %p %P %M %S"
    codes += " %F %T %D %R %r %c %-d %_m %0e %% é"
    expression = x.dt.strftime(codes + " %6f")
    assert differences(expression, lambda t: t.strftime(codes + " %f"), MOMENTS) == []


@pytest.mark.parametrize(
    "codes",
    [
        "%Y-%m-%d",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M %p",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y-%j",
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y-%m",
    ],
)
def test_reading_agrees_with_strptime(codes):
    def damaged(text):
        at = rng.randrange(len(text))
        return text[:at] + rng.choice(["", "0", "3", "9", "x"]) + text[at + 1 :]

    def read(text):
        try:
            # We take a month's short name for %B too.
            moment = datetime.strptime(text, codes.replace("%B", "%b") if text[3] == " " else codes)
        except ValueError:
            return None
        # strptime lets day 366 run into the next year.
        return None if "%j" in codes and moment.year != int(text[:4]) else moment

    texts = [moment.strftime(codes) for moment in MOMENTS]
    texts += [text for text in map(damaged, texts) if "0000" not in text and text == text.strip()]
    parsed = x.str.to_datetime(codes, strict=False, century_start=1969)
    assert differences(parsed, read, texts) == []


@pytest.mark.parametrize(
    ("codes", "spellings"),
    [
        ("%d/%m/%Y %H:%M", ["05/03/2024 07:09", "5/3/2024 7:9", " 5/03/2024 \t 07:09\n"]),
        ("%A %e %B %Y %R", ["Tuesday  5 March 2024 07:09", "TUE 5 mar +2024 07:09"]),
        (
            "%F %T%.f",
            ["2024-03-05 07:09:00", "2024-03-05 07:09:00.0", "2024-03-05 7:9:0.000000000"],
        ),
        ("%F %R%z", ["2024-03-05 07:09Z", "2024-03-05 08:39+01:30", "2024-03-05 05:39-0130"]),
        ("%F %R%z", ["2024-03-05 07:09z", "2024-03-05 08:09+01", "2024-03-05 08:09+01:00:00"]),
    ],
)
def test_spellings_mix_in_one_column(codes, spellings):
    texts = [*spellings, None, spellings[0][:-1] + "x", spellings[0] + "x", ""] * 100
    parsed = x.str.to_datetime(codes, strict=False).dt.replace_time_zone(None)
    expected = [datetime(2024, 3, 5, 7, 9)] * len(spellings) + [None] * 4
    assert evaluate(parsed, x=texts) == expected * 100


@pytest.mark.parametrize("between", [" ", "T"])
def test_casts_read_whole_seconds_as_python_does(between):
    def read(text):
        try:
            return datetime.strptime(text, f"%Y-%m-%d{between}%H:%M:%S")
        except ValueError:
            return None

    texts = [moment.isoformat(between, "seconds") for moment in MOMENTS]
    places = [rng.randrange(1, 19) for _ in texts]
    texts += [
        t[:at] + rng.choice("279x/") + t[at + 1 :] for t, at in zip(texts, places, strict=True)
    ]
    assert differences(x.str.to_datetime(strict=False), read, texts) == []
    in_nanos = x.str.to_datetime(time_unit="ns", strict=False).is_null()
    assert evaluate(in_nanos, x=["2262-04-11 23:47:16", "2262-04-11 23:47:17"]) == [False, True]


def test_reading_reaches_both_ends_of_nanoseconds():
    texts = [f"1677-09-21 00:12:43.14522419{last}" for last in (1, 2)]
    texts += [f"2262-04-11 23:47:16.85477580{last}" for last in (7, 8)]
    parsed = x.str.to_datetime("%F %T%.f", time_unit="ns", strict=False).cast("Int64")
    assert evaluate(parsed, x=texts) == [None, -(2**63), 2**63 - 1, None]


@pytest.mark.parametrize("codes", ["%Y%m%d", "%G-W%V-%u", "%a %e %B %Y", "%s", "%-d.%-m.%Y", "%c"])
def test_written_dates_read_back(codes):
    assert evaluate(x.dt.strftime(codes).str.to_date(codes), x=DATES) == DATES


def ticks(moment):
    return (
        moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta()) - EPOCH
    ) // MICROSECOND


def changes(zone, year):
    """The starts of the days, in UTC, on which the offset changes."""
    days = [datetime(year, 1, 1, tzinfo=UTC) + timedelta(n) for n in range(366)]
    offsets = [day.astimezone(zone).utcoffset() for day in days]
    return [day for day, a, b in zip(days, offsets, offsets[1:], strict=False) if a != b]


def check_zone(name, values):
    zone = zoneinfo.ZoneInfo(name)
    local = x.dt.replace_time_zone("UTC").dt.convert_time_zone(name).dt.replace_time_zone(None)
    expected = [t.replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None) for t in values]
    assert evaluate(local, x=values) == expected, name

    folds = [[ticks(t.replace(tzinfo=zone, fold=fold)) for fold in (0, 1)] for t in values]
    for ambiguous, choose in (("earliest", lambda pair: pair[0]), ("latest", max)):
        instants = evaluate_array(x.dt.replace_time_zone(name, ambiguous=ambiguous), x=values)
        assert instants.cast(pa.int64()).to_pylist() == list(map(choose, folds)), name


@pytest.mark.parametrize(
    "name",
    [
        "America/New_York",
        "Europe/Dublin",
        "Australia/Lord_Howe",
        "Pacific/Apia",
        "America/Nuuk",
        "Africa/Casablanca",
        "America/Santiago",
        "Asia/Jerusalem",
    ],
)
def test_zones_around_their_changes(name):
    years = (1883, 1945, 2011, 2024, 2037, 2038, 2100, 2437, 2438, 2439, 2440, 2441, 9000)
    days = [
        day.replace(tzinfo=None) for year in years for day in changes(zoneinfo.ZoneInfo(name), year)
    ]
    check_zone(name, [day + timedelta(minutes=30 * n) for day in days for n in range(-30, 80)])


def test_every_zone_of_the_system():
    folder = next(path for path in map(Path, zoneinfo.TZPATH) if path.is_dir())
    names = [
        name
        for name in zoneinfo.available_timezones()
        if name[0].isupper() and (folder / name).is_file()
    ]
    assert len(names) > 300
    values = moments(1850, 2100, 30) + moments(2100, 9000, 10)
    for name in sorted(names):
        check_zone(name, values)
