"""Sphinx configuration. The build is offline, so it uses no intersphinx inventory."""

import inspect
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import echolyap

project = "echolyap"
author = "The echolyap developers"
release = echolyap.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxarg.ext"]
exclude_patterns = ["_build"]
default_role = "literal"
highlight_language = "none"
smartquotes = False  # it would turn the -- of an option into a dash

html_theme = "furo"
html_show_copyright = False

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 3

autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give types, with shapes
autodoc_preserve_defaults = True
# Types stay plain text. As cross-references, shapes like (samples, channels) would be ambiguous.
napoleon_use_param = napoleon_use_keyword = napoleon_use_rtype = False
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]


def list_public_packages() -> list[str]:
    """List the packages that declare public names in a stub, the top level first."""
    stubs = sorted(Path(echolyap.__file__).parent.glob("*/__init__.pyi"))
    return ["echolyap", *(f"echolyap.{stub.parent.name}" for stub in stubs)]


def format_directive(package: ModuleType, name: str) -> str:
    """Format the directive that documents `name` of `package`, the current module."""
    value = getattr(package, name)
    if inspect.isclass(value):
        return f".. autoclass:: {name}\n   :members:\n   :show-inheritance:"
    if inspect.ismodule(value):
        module = f".. automodule:: {value.__name__}\n   :members:"
        return f"{module}\n\n.. currentmodule:: {package.__name__}"
    if inspect.isfunction(inspect.unwrap(value)):
        return f".. autofunction:: {name}"
    summary = list(value) if isinstance(value, dict) else value
    return f".. py:data:: {name}\n\n   ``{summary!r}``"


def append_api_reference(app: Any, page_name: str, source: list[str]) -> None:
    """Append a section for each public package to api.md."""
    if page_name != "api":
        return
    for package_name in list_public_packages():
        package = import_module(package_name)
        directives = [f".. automodule:: {package_name}"]
        directives += [format_directive(package, name) for name in package.__all__]
        body = "\n\n".join(directives)
        source[0] += f"\n## `{package_name}`\n\n```{{eval-rst}}\n{body}\n```\n"


def mark_attribute_untyped(
    app: Any, kind: str, name: str, value: object, options: Any, lines: list[str]
) -> None:
    """Give an attribute an empty type, or napoleon takes the text before a colon for one."""
    if kind in ("attribute", "property") and lines:
        lines[0] = f": {lines[0]}"


def setup(app: Any) -> None:
    app.connect("source-read", append_api_reference)
    app.connect("autodoc-process-docstring", mark_attribute_untyped, priority=0)
