"""Draw the tutorials' figures from the data that their code generates."""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import echolyap
from echolyap.inference import Inference, Scan
from echolyap.plotting import save_figure

DOCS_DIRECTORY = Path(__file__).resolve().parent
FIGURE_DIRECTORY = DOCS_DIRECTORY / "figures" / "tutorial"


def read_python_blocks(page: str) -> list[str]:
    return re.findall("```python\n(.*?)```", (DOCS_DIRECTORY / page).read_text("utf-8"), re.DOTALL)


with TemporaryDirectory() as working_directory, chdir(working_directory):
    exec("\n".join(read_python_blocks("field_tutorial.md")), {})
    for path in Path().glob("*.png"):
        path.copy_into(FIGURE_DIRECTORY)
    exec(read_python_blocks("tutorial.md")[0], {})
    results: dict[str, Scan | Inference] = {
        "scan": echolyap.scan("campaign", by="runs.csv"),
        "overview": echolyap.infer("campaign/run6.csv"),
    }
    for name, result in results.items():
        print(result)
        save_figure(result.plot(), [FIGURE_DIRECTORY / f"{name}.png"])
