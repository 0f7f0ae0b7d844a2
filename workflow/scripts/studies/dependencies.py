"""Find the source files that a script depends on. Snakemake itself tracks only the script."""

import ast
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path

SCRIPT_DIRECTORY = Path(__file__).resolve().parent.parent
LIBRARY_DIRECTORY = Path(str(files("echolyap")))  # the installed package, which the jobs import


def _get_package_name(path: Path) -> str:
    root = LIBRARY_DIRECTORY.parent if LIBRARY_DIRECTORY in path.parents else SCRIPT_DIRECTORY
    return ".".join(path.parent.relative_to(root).parts)


def _read_public_names() -> dict[str, str]:
    """Map each dotted name that an `__init__.pyi` lists to the module that provides it."""
    modules = {}
    for stub in LIBRARY_DIRECTORY.rglob("__init__.pyi"):
        package = _get_package_name(stub)
        for node in ast.parse(stub.read_bytes()).body:
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    modules[f"{package}.{alias.name}"] = f"{package}.{node.module or alias.name}"
    return modules


PUBLIC_NAMES = _read_public_names()


def _find_module_files(modules: set[str]) -> set[Path]:
    """Return the files of those `modules` that belong to the library or to the workflow."""
    candidates = set()
    for module in modules:
        parts = module.split(".")
        root = LIBRARY_DIRECTORY.parent if parts[0] == "echolyap" else SCRIPT_DIRECTORY
        stem = root.joinpath(*parts)
        candidates |= {stem.with_suffix(".py"), stem / "__init__.py"}
    return {path for path in candidates if path.is_file()}


@cache
def _find_imported_files(path: Path) -> set[Path]:
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            for alias in node.names:
                names.add(alias.name)
                bound_module = alias.name if alias.asname else alias.name.partition(".")[0]
                if bound_module == "echolyap":  # any top-level name may be used as an attribute
                    names |= {name for name in PUBLIC_NAMES if name.count(".") == 1}
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), _get_package_name(path))
            names |= {module, *(f"{module}.{alias.name}" for alias in node.names)}
    return _find_module_files({PUBLIC_NAMES.get(name, name) for name in names})


def find_sources(*modules: str) -> list[str]:
    """Return the files of `modules` and of their transitive imports within the project."""
    sources, pending = set(), _find_module_files(set(modules))
    while pending:
        sources.add(path := pending.pop())
        pending |= _find_imported_files(path) - sources
    # A module may load constants or templates from its directory.
    for path in list(sources):
        sources.update(path.parent.glob(f"{path.stem}.json"), path.parent.glob("*.html"))
    return sorted(map(str, sources))


def find_model_sources(model_path: str) -> list[str]:
    """Return a user's model file and its transitive imports from the same directory."""
    root = Path(model_path).parent
    sources, pending = set(), {Path(model_path)}
    while pending:
        sources.add(path := pending.pop())
        # A missing or invalid file is reported by the job that loads it.
        with suppress(OSError, SyntaxError):
            for node in ast.walk(ast.parse(path.read_bytes())):
                pending |= _resolve_import(node, path, root) - sources
    return sorted(map(str, sources))


def _resolve_import(node: ast.AST, importer: Path, root: Path) -> set[Path]:
    """Return the files under `root` that an import statement executes."""
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        root = importer.parents[node.level - 1] if node.level else root
        names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
    else:
        return set()
    stems = [stem for name in names for stem in accumulate(name.split("."), Path, initial=root)]
    candidates = [
        Path(f"{stem}{suffix}")
        for stem in stems
        if stem != root
        for suffix in (".py", "/__init__.py")
    ]
    return {path for path in candidates if path.is_file()}
