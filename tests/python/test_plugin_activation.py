"""Installed plugins: the example, and packages that differ from it in one way."""

import itertools
import json
import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from packaging.specifiers import SpecifierSet
from pyarrow import orc

import isoplan as ip
from isoplan import Plan, plugins
from own_process import in_own_process

BMI_PLAN = {
    "format": "isoplan.plan",
    "version": 1,
    "steps": [{"verb": "derive", "args": {"bmi": "clinic.bmi(kg, m)"}}],
}
EMPTY_PLUGIN = "from isoplan.plugins import Plugin\nplugin = Plugin()"


@pytest.fixture(scope="session")
def installed(repository, tmp_path_factory):
    """A folder in which pip has installed the example."""
    folder = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", folder]
    subprocess.run([*pip, repository / "examples/plugin"], check=True)
    return folder


def install(folder, package, requirement, code=EMPTY_PLUGIN, name=None, version="1.0"):
    """Writes what pip would for a package of one module."""
    metadata = folder / f"{package}-{version}.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
        f"Requires-Dist: isoplan-other>=9\nRequires-Dist: {requirement}\n"
    )
    entry = f"[isoplan.plugins]\n{name or package} = {package}:plugin\n"
    (metadata / "entry_points.txt").write_text(entry)
    (folder / f"{package}.py").write_text(code)
    # Folders are cached by their time of change, which is coarse.
    sys.path_importer_cache.clear()
    os.utime(folder, ns=(0, len(os.listdir(folder)) * 10**9))  # noqa: PTH208
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def refusal(request):
    with pytest.raises(ip.Error) as raised:
        plugins.activate(request)
    return raised.value


@in_own_process
def test_nothing_is_imported_until_activation(installed):
    sys.path.append(str(installed))
    assert plugins.available() == [
        plugins.Status("clinic", "1.2.0", ">=0.1,<0.2", "isoplan-clinic", "", False, [])
    ]
    with pytest.raises(ip.PlanError, match="activate the plugin"):
        Plan.from_dict(BMI_PLAN)
    with pytest.raises(ip.UnsupportedError, match="activate a plugin"):
        Plan().process("clinic://visits.csv")
    assert refusal("clinic==1.3").code == "plugin_version"
    assert refusal("clinc").suggestion == "did you mean `clinic`?"
    assert "isoplan_clinic" not in sys.modules

    plugins.activate("clinic~=1.1")
    plugins.activate("clinic")
    assert refusal("clinic>=2").code == "plugin_version"
    (status,) = plugins.available()
    assert status.is_active
    kinds = [entry.split()[0] for entry in status.provides]
    assert kinds == ["engine", "format", "resolver", "function", "rule", "sink"]


@in_own_process
def test_each_part_of_the_example_works(installed, tmp_path):
    sys.path.append(str(installed))
    os.environ["CLINIC_ARCHIVE"] = str(tmp_path)
    logging.basicConfig(filename=tmp_path / "log", level=logging.INFO, format="%(message)s")
    plugins.activate("clinic")
    visits = pa.table({"id": [" a ", "b"], "kg": [81.0, None], "m": [1.8, 1.5]})
    orc.write_table(visits, tmp_path / "visits.orc")
    plan = Plan.from_dict(BMI_PLAN).derive(id="trim(trim(id))")

    _, protocol = plan.process("clinic://visits.orc", output="clinic://out.orc", engine="clinic_db")
    result = orc.read_table(tmp_path / "out.orc")
    assert result.select(["id", "bmi"]).to_pydict() == {"id": ["a", "b"], "bmi": [25.0, None]}
    assert (tmp_path / "log").read_text() == "run succeeded\n"
    assert "trim_once" in str(plan.explain("clinic://visits.orc"))
    record = protocol.to_dict()
    assert (record["engine"], record["versions"]["plugin clinic"]) == ("duckdb", "1.2.0")
    assert ip.verify(protocol).ok
    with pytest.raises(ip.ResourceError, match="leaves the archive"):
        plan.process("clinic://../visits.orc")


def test_the_command_line_lists_and_activates(installed, tmp_path):
    def isoplan(*words):
        path = os.pathsep.join([os.environ["PYTHONPATH"], str(installed)])
        done = subprocess.run(
            [sys.executable, "-m", "isoplan", *words],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout

    (tmp_path / "plan.json").write_text(json.dumps(BMI_PLAN))
    (tmp_path / "in.csv").write_text("kg,m\n81,1.8\n")
    assert isoplan("plugins") == (0, "clinic 1.2.0, from isoplan-clinic: use --plugin clinic\n")
    listed = json.loads(isoplan("plugins", "--plugin", "clinic", "--json")[1])["data"]
    assert "function clinic.bmi" in listed[0]["provides"]

    run = ["run", "plan.json", "in.csv"]
    assert isoplan(*run) == isoplan(*run, "--plugin", "clinic==2") == (3, "")
    active = ["--plugin", "clinic==1.2"]
    assert isoplan(*run, *active, "--engine", "clinic_db") == (0, "kg,m,bmi\n81,1.8,25.0\n")
    assert isoplan(*run, *active, "-o", "out.orc", "--protocol", "clinic://run.json")[0] == 0
    assert isoplan("verify", "run.json")[0] == 3
    assert isoplan("verify", "run.json", *active)[0] == 0


@in_own_process
def test_a_plugin_for_another_version_is_not_imported(tmp_path):
    cases = {"later": "isoplan>=99", "earlier": "IsoPlan[a] (<0.1)", "silent": "isoplan"}
    for name, requirement in cases.items():
        install(tmp_path, name, requirement)
        assert refusal(name).code == "plugin_version"
        assert name not in sys.modules
    assert all(status.problem for status in plugins.available())
    install(tmp_path, "fitting", f"isoplan=={ip.__version__}; extra == 'plugin'")
    plugins.activate("fitting")


@in_own_process
def test_pins_mean_what_they_do_to_pip(tmp_path):
    versions = ["0.9", "1", "1.0.0", "1.2rc1", "1.2.dev3", "1.2", "1.2.post1", "1.2.7", "1.10", "2"]
    signs = ["==", "!=", "<", "<=", ">", ">="]
    pins = [*map("".join, itertools.product(signs, ["1", "1.2", "1.2.0", "1.2b2", "1.9"]))]
    pins += ["==1.*", "!=1.2.*", "~=1.2", "~=1.2.0", ">=1, <1.10", " == 1.2"]
    for number, version in enumerate(versions):
        plugins.register(f"p{number}", version, plugins.Plugin())
        for pin in pins:
            if SpecifierSet(pin).contains(version, prereleases=True):
                plugins.activate(f"p{number}{pin}")
            else:
                assert refusal(f"p{number}{pin}").code == "plugin_version", (version, pin)
    for pin in ["=1", "==", "==one", "~=1", ">=1.*", "==1..2", " 1", "==" + "9" * 30]:
        assert refusal(f"p0{pin}").code == "bad_version", pin


@in_own_process
def test_a_broken_package_gives_its_cause_and_can_be_tried_again(tmp_path):
    install(tmp_path, "needy", "isoplan>=0", f"import its_library\n{EMPTY_PLUGIN}")
    error = refusal("needy")
    assert (error.code, type(error.__cause__)) == ("plugin_failed", ModuleNotFoundError)
    assert not plugins.available()[0].is_active
    install(tmp_path, "its_library", "isoplan>=0", "plugin = 3")
    assert refusal("its_library").code == "bad_plugin"
    plugins.activate("needy")


@in_own_process
def test_two_packages_with_one_plugin_name_are_refused(tmp_path):
    for package in ("first", "second"):
        install(tmp_path, package, "isoplan>=0", name="shared")
    assert refusal("shared").code == "duplicate_plugin"
    assert not {"first", "second"} & set(sys.modules)


@in_own_process
def test_threads_may_all_activate_one_plugin(installed):
    sys.path.append(str(installed))

    def work(_):
        plugins.activate("clinic")
        return Plan.from_dict(BMI_PLAN).process([{"kg": 81, "m": 1.8}])[0][0]["bmi"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [25.0] * 8


@in_own_process
def test_after_a_freeze_only_active_plugins_pass(tmp_path):
    for package in ("allowed", "other"):
        install(tmp_path, package, "isoplan>=0")
    plugins.activate("allowed")
    plugins.freeze()
    plugins.activate("allowed")
    assert refusal("other").code == "plugins_frozen"
    assert "other" not in sys.modules
    with pytest.raises(ip.PlanError, match="frozen"):
        plugins.register("own", "1", plugins.Plugin())
