"""JSON documents as text or as files."""

import os
import pathlib
from typing import TypeAlias

from isoplan import _core

Path: TypeAlias = str | os.PathLike[str]

# The JSON Schema of plan files, for editors and validators.
PLAN_SCHEMA = pathlib.Path(__file__).with_name("plan.schema.json")


def read(source: Path) -> str:
    """The text itself if it starts as JSON does, else that of the file that it names."""
    if isinstance(source, str) and source.lstrip().startswith(("{", "[")):
        return source
    text: str = _core.read_text_file(os.fspath(source))
    return text


def write(text: str, path: Path | None) -> str:
    if path is not None:
        _core.write_text_file(os.fspath(path), text if text.endswith("\n") else text + "\n")
    return text
