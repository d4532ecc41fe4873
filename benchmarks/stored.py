"""Contestants whose inputs are files in a folder, so that any process can take part."""

import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import isoplan
from benchmarks.contestants import Contestants, Run, connect_duckdb
from benchmarks.workload import AS_OF, Tables, Workload

# The programs lie beside the package in a build folder.
BUILD = Path(isoplan.__file__).parents[2]
COMPRESSION = "snappy"  # For Parquet. CSV is not compressed.
COMMANDS = {"program": [BUILD / "isoplan"], "script": [sys.executable, "-m", "isoplan"]}


def write_inputs(workload: Workload, rows: int, folder: Path, extension: str) -> None:
    """With the default settings of pyarrow, or for CSV of Polars."""
    shutil.rmtree(folder / "inputs", ignore_errors=True)
    (folder / "inputs").mkdir()
    workload.plan.to_json(folder / "plan.json")
    for name, table in workload.tables(rows).items():
        path = folder / "inputs" / f"{name}.{extension}"
        if extension == "csv":
            pl.DataFrame(table).write_csv(path)
        elif extension == "parquet":
            pq.write_table(table, path, compression=COMPRESSION)
        else:
            with pa.ipc.new_file(path, table.schema) as writer:
                writer.write_table(table)


def inputs_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in (folder / "inputs").iterdir()}


def read_arrow(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.OSFile(str(path))).read_all()


class CppProgram:
    """benchmarks/time_plan.cpp, which holds its inputs in memory and times its own runs."""

    def __init__(self, folder: Path, audit: str) -> None:
        self.result = folder / "result.arrow"
        inputs = [part for pair in inputs_in(folder).items() for part in map(str, pair)]
        arguments = [BUILD / "time_plan", folder / "plan.json", audit, str(AS_OF), *inputs]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(arguments, stdin=pipe, stdout=pipe, text=True, bufsize=1)
        self.pid = self.process.pid
        self._answer()

    def _answer(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline()

    def seconds(self, output: Path | str = "") -> float:
        print(output, file=self.process.stdin)
        return float(self._answer())

    def __call__(self) -> pa.Table:
        self.seconds(self.result)
        return read_arrow(self.result)

    def __del__(self) -> None:
        self.process.communicate()


class InMemory(Contestants):
    """Adds `isoplan c++ AUDIT`."""

    def __init__(self, workload: Workload, folder: Path) -> None:
        tables: Tables = {name: read_arrow(path) for name, path in inputs_in(folder).items()}
        super().__init__(workload, tables)
        self.folder = folder

    def run_of(self, name: str) -> Run:
        match name.split():
            case ["isoplan", "c++", audit]:
                return CppProgram(self.folder, audit)
        return super().run_of(name)


def scan(path: Path) -> pl.LazyFrame:
    if path.suffix == ".parquet":
        return pl.scan_parquet(path)
    return pl.scan_csv(path, try_parse_dates=True)


class FileToFile(Contestants):
    """Ours are `isoplan python AUDIT`, and as whole processes `isoplan program AUDIT` and
    `isoplan script AUDIT`. Unlike the peers, they sync the output."""

    def __init__(self, workload: Workload, folder: Path) -> None:
        super().__init__(workload, {})
        self.folder = folder
        self.inputs = inputs_in(folder)
        self.output = folder / f"result{next(iter(self.inputs.values())).suffix}"

    @cached_property
    def query(self) -> pl.LazyFrame:
        return self.workload.polars(**{name: scan(path) for name, path in self.inputs.items()})

    def peers(self) -> list[str]:
        return ["polars sink", "duckdb"]

    def run_of(self, name: str) -> Run:
        def run() -> Any:
            self.output.unlink(missing_ok=True)
            self._write(name)
            return scan(self.output)

        return run

    def _write(self, name: str) -> None:
        is_parquet = self.output.suffix == ".parquet"
        match name.split():
            case ["polars", "sink"] if is_parquet:
                self.query.sink_parquet(self.output, compression=COMPRESSION)
            case ["polars", "sink"]:
                self.query.sink_csv(self.output)
            case ["polars", "process"]:
                sink = (
                    f"sink_parquet(output, compression='{COMPRESSION}')"
                    if is_parquet
                    else "sink_csv(output)"
                )
                load = "import sys, polars; query = polars.LazyFrame.deserialize(sys.stdin.buffer)"
                program = f"{load}; output = sys.argv[1]; query.{sink}"
                subprocess.run(
                    [sys.executable, "-c", program, self.output],
                    input=self.query.serialize(),
                    check=True,
                )
            case ["duckdb"]:
                options = f"(compression {COMPRESSION})" if is_parquet else ""
                self._duckdb_views.execute(
                    f"copy ({self.workload.sql}) to '{self.output}' {options}"
                )
            case ["isoplan", "python", audit]:
                self.workload.plan.process(
                    self.inputs, output=self.output, audit=audit, as_of=AS_OF
                )
            case ["isoplan", command, audit]:
                inputs = [f"--input={name}={path}" for name, path in self.inputs.items()]
                options = ["-o", self.output, "--audit", audit, "--as-of", str(AS_OF), "--quiet"]
                subprocess.run(
                    [*COMMANDS[command], "run", self.folder / "plan.json", *inputs, *options],
                    check=True,
                )

    @cached_property
    def _duckdb_views(self) -> duckdb.DuckDBPyConnection:
        connection = connect_duckdb()
        for name, path in self.inputs.items():
            connection.execute(f"create view {name} as from '{path}'")
        return connection
