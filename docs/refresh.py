"""Copy the tables and figures of results/ into the manual, and rerun the README's command.

A block or figure whose results are absent is named and left unchanged.
"""

import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from headline import HEADLINE_FORMATTERS

ROOT = Path(__file__).resolve().parent.parent
GENERATED_BLOCK = re.compile(r"<!-- (results|headline)/(\S+) -->\n.*?<!-- end -->", re.DOTALL)
CONSOLE_BLOCK = re.compile(r"```console\n\$ (echolyap .*?)\n.*?```", re.DOTALL)
STUDY_FIGURE = re.compile(r"figures/(\w+)-(\w+)\.png")


def render_block(results_directory: Path, block: re.Match[str]) -> str:
    kind, name = block.groups()
    try:
        if kind == "headline":
            text = HEADLINE_FORMATTERS[name](results_directory)
        else:
            text = (results_directory / name).read_text("utf-8")
    except (FileNotFoundError, KeyError) as error:
        print(f"Skipped {kind}/{name}: missing {getattr(error, 'filename', error)}.")
        return block[0]
    return f"<!-- {kind}/{name} -->\n\n{text}\n<!-- end -->"


def render_console(block: re.Match[str]) -> str:
    command = [sys.executable, "-m", *shlex.split(block[1])]
    output = subprocess.check_output(command, encoding="utf-8")
    return f"```console\n$ {block[1]}\n{output}```"


def refresh_page(page: Path, results_directory: Path) -> None:
    text = GENERATED_BLOCK.sub(partial(render_block, results_directory), page.read_text("utf-8"))
    page.write_text(CONSOLE_BLOCK.sub(render_console, text), "utf-8")
    for figure in STUDY_FIGURE.finditer(text):
        source = results_directory / figure[1] / f"{figure[2]}.png"
        if source.exists():
            shutil.copyfile(source, page.parent / figure[0])
        else:
            print(f"Skipped {figure[0]}: missing {source}.")


if __name__ == "__main__":
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        refresh_page(page, ROOT / "results")
