"""Execute a user's model file, and its sibling modules, from their current source.

Python validates cached bytecode by size and a modification time in whole seconds, and never
reloads an imported module. Either would run the previous model after a quick edit.
"""

import importlib
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

_LIBRARY_DIRECTORIES = [
    Path(path).resolve()
    for path in (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")))
]


class _UncachedLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _is_sibling(name: str, source_path: str | None, directory: Path) -> bool:
    """Whether the module `name` is, or lies in, a module or package directly in `directory`."""
    if not source_path or name == "__main__":
        return False
    path, top_level = Path(source_path).absolute(), name.partition(".")[0]
    is_inside = path.is_relative_to(directory / top_level) or path == directory / f"{top_level}.py"
    return (
        is_inside
        and path.suffix == ".py"
        and not any(map(path.is_relative_to, _LIBRARY_DIRECTORIES))
    )


class _SiblingFinder:
    """Finds the siblings of the latest model. It stays installed for imports at call time."""

    def __init__(self) -> None:
        self.directory: Path | None = None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if self.directory is None:
            return None
        spec = PathFinder.find_spec(name, path or [*sys.path, str(self.directory)])
        if spec and spec.origin and _is_sibling(name, spec.origin, self.directory):
            spec.loader = _UncachedLoader(name, spec.origin)
        return spec


_FINDER = _SiblingFinder()


def _remove_siblings(directory: Path) -> dict[str, ModuleType]:
    """Drop the imported modules of `directory`, and return those that the caller had imported."""
    # Lazy modules import on attribute access, so read each namespace directly.
    namespaces = {
        name: getattr(module, "__dict__", {}) for name, module in sys.modules.copy().items()
    }
    model_imports, caller_imports = set(), set()
    for name, namespace in namespaces.items():
        if isinstance(namespace.get("__loader__"), _UncachedLoader):
            model_imports.add(name)
        elif _is_sibling(name, namespace.get("__file__"), directory):
            caller_imports.add(name)
    # A parent package holds its submodules as attributes, and may have no file of its own.
    names = _select_packages(namespaces, model_imports | caller_imports)
    removed = {name: sys.modules.pop(name) for name in names}
    return {name: removed[name] for name in _select_packages(removed, caller_imports)}


def _select_packages(names: Iterable[str], members: set[str]) -> list[str]:
    """Those of `names` that share a top-level package with one of `members`."""
    top_levels = {member.partition(".")[0] for member in members}
    return [name for name in names if name.partition(".")[0] in top_levels]


def execute_model_file(path: Path) -> ModuleType:
    """Run `path` as a new module, and reload the modules that it imports from its directory."""
    path = path.resolve()
    _FINDER.directory = path.parent
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _FINDER)
    caller_modules = _remove_siblings(path.parent)
    importlib.invalidate_caches()
    name = f"echolyap_user_{path.stem}"
    loader = _UncachedLoader(name, str(path))
    spec = spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    try:
        loader.exec_module(module)
    finally:
        sys.modules.update(caller_modules)
    return module
