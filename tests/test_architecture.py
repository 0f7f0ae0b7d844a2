"""The import graph is layered and acyclic, and the pinned environments agree."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

from project_copy import ROOT

from studies.dependencies import LIBRARY_DIRECTORY, find_sources

SOURCE_ROOT = ROOT / "src"
# A package may import only those before it.
LAYERS = [
    "errors",
    "_runtime",
    "outputs",
    "io",
    "signal",
    "lyapunov",
    "autodiff",
    "integrate",
    "systems",
    "networks",
    "spectra",
    "inference",
    "plotting",
    "cli",
    "__main__",
]
# These result methods import the plotting package when they are called.
PLOTTING_METHODS = {"plot", "save", "_repr_html_"}


def find_imports(node):
    """Return the dotted names that `node` imports, including those inside functions."""
    if isinstance(node, ast.Import):
        return {alias.name for alias in node.names}
    if isinstance(node, ast.ImportFrom):
        return {f"{node.module}.{alias.name}" for alias in node.names}
    names = set().union(*map(find_imports, ast.iter_child_nodes(node)))
    if isinstance(node, ast.FunctionDef) and node.name in PLOTTING_METHODS:
        return {name for name in names if not name.startswith("echolyap.plotting.")}
    return names


IMPORTS = {
    ".".join(path.relative_to(SOURCE_ROOT).with_suffix("").parts): find_imports(
        ast.parse(path.read_bytes())
    )
    for path in SOURCE_ROOT.rglob("*.py")
}


def get_imported_packages(package):
    return {
        name.split(".")[1]
        for module, names in IMPORTS.items()
        for name in names
        if module.split(".")[1] == package and name.startswith("echolyap.")
    } - {"__version__"}


def test_packages_import_only_lower_layers():
    assert {module.split(".")[1] for module in IMPORTS} == {*LAYERS, "__init__"}
    for index, package in enumerate(LAYERS):
        assert get_imported_packages(package) <= set(LAYERS[: index + 1]), package


def test_modules_form_no_import_cycle():
    graph = {
        module: {name if name in IMPORTS else name.rpartition(".")[0] for name in names}
        for module, names in IMPORTS.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= IMPORTS.keys()


def test_inference_cannot_reach_the_systems():
    reachable = {"inference"}
    for package in reversed(LAYERS):
        if package in reachable:
            reachable |= get_imported_packages(package)
    assert "networks" in reachable
    assert not reachable & {"autodiff", "integrate", "systems", "spectra"}


def test_lazy_imports_of_inference_do_not_reach_the_systems():
    """The layer tests exempt the plotting methods, whose imports this one follows."""
    packages = "io", "signal", "networks", "inference"
    modules = [module for module in IMPORTS if module.split(".")[1] in packages]
    reachable = {
        Path(path).relative_to(LIBRARY_DIRECTORY).parts[0] for path in find_sources(*modules)
    }
    assert {*packages, "plotting"} <= reachable
    assert not reachable & {"autodiff", "integrate", "systems", "spectra"}


def test_library_imports_nothing_of_the_workflow():
    top_levels = {name.partition(".")[0] for names in IMPORTS.values() for name in names}
    assert not top_levels & {"snakemake", "studies", "workflow"}


def test_conda_environment_has_the_same_pins():
    conda_file = (ROOT / "envs/environment.yaml").read_text()
    for pin in (ROOT / "envs/requirements.txt").read_text().splitlines():
        assert f'"{pin}"' in conda_file
