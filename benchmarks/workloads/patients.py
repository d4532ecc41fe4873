"""The patients plan: eleven steps that rename, trim, drop, cast, compute an age, bin and filter."""

import polars as pl

from benchmarks.workload import AS_OF
from isoplan import Plan, col

AGE_GROUPS = ["minor", "young", "adult", "senior"]
AS_OF_DAY = AS_OF.month * 32 + AS_OF.day


PLAN = (
    Plan()
    .col_rename("PatientID", "patient_id")
    .col_rename("DOB", "date_of_birth")
    .str_strip("patient_id")
    .col_drop(["tmp_a", "tmp_b"])
    .dt_age_years("date_of_birth", new_column="age")
    .col_cast("raw_weight", "Float64")
    .map_discretize("age", [18, 40, 65], AGE_GROUPS, "age_group")
    .rows_filter(col("age") >= 18)
    .rows_drop_nulls(["patient_id", "age"])
    .col_drop("date_of_birth")
)


SQL = f"""
with aged as (
    select trim(PatientID) as patient_id, cast(raw_weight as double) as raw_weight,
           {AS_OF.year} - year(DOB) - cast(month(DOB) * 32 + day(DOB) > {AS_OF_DAY} as int) as age
    from patients)
select *, case when age <= 18 then 'minor' when age <= 40 then 'young'
               when age <= 65 then 'adult' else 'senior' end as age_group
from aged where age >= 18 and patient_id is not null
"""


def polars_query(data: pl.DataFrame | pl.LazyFrame) -> pl.LazyFrame:
    born, age = pl.col("DOB").dt, pl.col("age")
    too_early = born.month().cast(pl.Int32) * 32 + born.day() > AS_OF_DAY
    group = pl.lit(AGE_GROUPS[-1])
    for bound, label in zip([65, 40, 18], AGE_GROUPS[-2::-1], strict=True):
        group = pl.when(age <= bound).then(pl.lit(label)).otherwise(group)
    return (
        data.lazy()
        .select(
            patient_id=pl.col("PatientID").str.strip_chars(),
            raw_weight=pl.col("raw_weight").cast(pl.Float64),
            age=(AS_OF.year - born.year() - too_early.cast(pl.Int32)).cast(pl.Int64),
        )
        .filter(age >= 18, pl.col("patient_id").is_not_null())
        .with_columns(age_group=group)
    )
