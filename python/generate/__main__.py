import argparse
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from generate import modules, pages
from generate.registry import Registries


def load_core(path: Path) -> ModuleType:
    """Loads the compiled module alone, since the package cannot be imported until we have run."""
    spec = importlib.util.spec_from_file_location("_core", path)
    if spec is None or spec.loader is None:
        sys.exit(f"{path} is not a Python module")
    core = sys.modules["_core"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(core)
    return core


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="generate")
    parser.add_argument("core", type=Path, help="the compiled module")
    parser.add_argument("--package", type=Path, help="where to write the modules and the stub")
    parser.add_argument("--docs", type=Path, help="where to write the reference pages")
    arguments = parser.parse_args()

    core = load_core(arguments.core)
    registries = Registries.read(core)
    if arguments.package:
        write(arguments.package, modules.render(registries) | {"_core.pyi": modules.stub(core)})
        write(arguments.package, {"plan.schema.json": core.plan_json_schema()})
    if arguments.docs:
        write(arguments.docs, pages.render(registries) | pages.engines(core.support_matrix()))


if __name__ == "__main__":
    main()
