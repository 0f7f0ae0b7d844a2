"""The workflow uses the library only through the names that its `__init__.pyi` files list."""

import ast
import re
from importlib import import_module

import pytest
from project_copy import ROOT

from studies.dependencies import PUBLIC_NAMES


def find_library_imports(code):
    """Return the dotted name of everything that `code` imports from echolyap."""
    names = set()
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {name for name in names if name.partition(".")[0] == "echolyap"}


def read_python_code(path):
    """Snakemake files are not valid Python, so only their import statements are returned."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    statements = re.findall(r"^ *((?:from \S+ )?import (?:\([^)]*\)|.*))", text, re.MULTILINE)
    return "\n".join(statements)


@pytest.fixture(scope="module")
def imports_by_file():
    paths = [ROOT / "Snakefile", *ROOT.glob("workflow/**/*.smk"), *ROOT.glob("workflow/**/*.py")]
    return {path: find_library_imports(read_python_code(path)) for path in paths}


def test_workflow_imports_only_public_names(imports_by_file):
    assert "echolyap.infer" in set().union(*imports_by_file.values())
    private_imports = [
        f"{path.relative_to(ROOT)}: {name}"
        for path, names in imports_by_file.items()
        for name in names - PUBLIC_NAMES.keys()
    ]
    assert not private_imports


@pytest.mark.slow
def test_imported_public_names_exist(imports_by_file):
    for name in set().union(*imports_by_file.values()):
        package, _, attribute = name.rpartition(".")
        assert hasattr(import_module(package), attribute), name


@pytest.mark.parametrize(
    "statement",
    [
        "import echolyap",
        "import echolyap.lyapunov.qr",
        "from echolyap import _runtime",
        "from echolyap.lyapunov import qr",
        "from echolyap.lyapunov.qr import compute_exponents",
        "def run_job():\n    from echolyap._runtime.rng import make_rng",
    ],
)
def test_private_import_is_detected(statement):
    assert find_library_imports(statement) - PUBLIC_NAMES.keys()
