"""Resolve a built-in name, or `file.py:name`, to a system."""

from pathlib import Path

from echolyap.errors import InputError
from echolyap.systems.loading import execute_model_file
from echolyap.systems.registry import BUILTIN_SYSTEMS
from echolyap.systems.system import System


def _load_system(path: Path, name: str) -> System:
    if not (path.is_file() and path.suffix == ".py"):
        raise InputError(f"There is no Python file {path}.")
    try:
        module = execute_model_file(path)
    except Exception as error:
        raise InputError(f"{path} fails to load: {type(error).__name__}: {error}") from error
    systems = {key: value for key, value in vars(module).items() if isinstance(value, System)}
    if name not in systems:
        raise InputError(
            f"{path} has no system named {name!r}. It defines: {', '.join(systems) or 'none'}. "
            "Wrap a function in echolyap.Flow, Map or Delay, as in "
            "`system = echolyap.Flow(function, initial=[1, 0, 0])`."
        )
    return systems[name]


def resolve_system(system: str | System) -> System:
    """Return the system that a name refers to.

    Parameters
    ----------
    system : str or System
        A key of `BUILTIN_SYSTEMS`, ``"file.py:name"``, or a system, which is returned unchanged.
        A file is executed on every call.

    Returns
    -------
    System

    Raises
    ------
    InputError
        If the name is unknown, or the file is missing or fails to load.
    """
    if isinstance(system, System):
        return system
    if not isinstance(system, str):
        raise InputError(
            f"`system` must be a name or a system, not a {type(system).__name__}. "
            "Wrap a function in echolyap.Flow, Map or Delay."
        )
    path, separator, name = system.rpartition(":")
    if separator:
        return _load_system(Path(path), name)
    if system not in BUILTIN_SYSTEMS:
        names = ", ".join(BUILTIN_SYSTEMS)
        hint = " For a recording, use `infer`." if Path(system).suffix not in ("", ".py") else ""
        raise InputError(
            f"Unknown system {system!r}. Specify file.py:name, or one of: {names}.{hint}"
        )
    return BUILTIN_SYSTEMS[system]
