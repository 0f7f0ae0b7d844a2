"""The examples of the README and the manual run and give known results, and their links resolve."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from field_systems import simulate_kuramoto_sivashinsky
from helpers import read_json
from project_copy import ROOT, copy_project

from echolyap.cli import main

PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}
RECORDING_PAGES = ["README.md", "docs/recordings.md"]
CODE_BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
FILE_NAME_COMMENT = re.compile(r"# (\w+\.\w+)\n")
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[+-]\d+)?")


def get_code_blocks(page, language):
    return [code for tag, code in CODE_BLOCK.findall(PAGES[page]) if tag == language]


def get_commands(page, program):
    """Return the arguments of each shell command of `page` that calls `program`."""
    lines = "".join(get_code_blocks(page, "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines]
    return [command[1:] for command in commands if command[0] == program]


def write_example_files(page):
    """Save each code block whose first line is a comment with a file name."""
    for _, code in CODE_BLOCK.findall(PAGES[page]):
        if file_name := FILE_NAME_COMMENT.match(code):
            Path(file_name[1]).write_text(code, "utf-8")


def run_python_examples(page):
    namespace = {}
    exec("\n".join(get_code_blocks(page, "python")), namespace)
    return namespace


def run_examples(page):
    """Run the Python blocks and `echolyap` commands of `page`, and return the blocks' variables."""
    write_example_files(page)
    namespace = run_python_examples(page)
    for arguments in get_commands(page, "echolyap"):
        assert main(arguments) == 0, arguments
    return namespace


def get_heading_anchors(text):
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_readme_shows_the_real_output_of_its_command(capsys):
    (session,) = get_code_blocks("README.md", "console")
    command, documented = session.split("\n", 1)
    assert main(shlex.split(command.removeprefix("$ echolyap"))) == 0
    actual = capsys.readouterr().out
    assert NUMBER.sub("#", actual).split() == NUMBER.sub("#", documented).split()
    # Another processor rounds differently, and so integrates other trajectories for another time.
    *values, duration = map(float, NUMBER.findall(actual))
    *documented_values, documented_duration = map(float, NUMBER.findall(documented))
    assert values == pytest.approx(documented_values, abs=0.01)
    assert 0.25 < duration / documented_duration < 4


@pytest.mark.slow
def test_equation_examples_give_known_exponents():
    namespace = run_examples("docs/equations.md")
    flow, lozi, ikeda = (namespace[f"{kind}_spectrum"] for kind in ("flow", "map", "delay"))
    # The sums are the mean divergence, and the logarithm of the determinant.
    assert flow.exponents.sum() == pytest.approx(-3 * 0.18, abs=1e-3)
    assert lozi.exponents.sum() == pytest.approx(np.log(0.5))
    for result in (flow, ikeda):
        assert result.intervals[0, 0] > 0
        assert np.abs(result.exponents).min() < 0.002
    assert namespace["density"].mean() * 90 == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("page", RECORDING_PAGES)
def test_recording_examples_classify_a_sine_as_regular(page):
    times = np.arange(3000) / 1000
    table = np.c_[times, np.sin(400 * times)]
    np.savetxt("pressure.csv", table, "%.3f", ",", header="time,p", comments="")
    result = run_examples(page)["result"]
    assert (result.verdict, result.dt) == ("regular", 0.001)
    assert read_json("report/result.json")["verdict"] == "regular"


@pytest.mark.slow
def test_network_examples_give_the_lorenz_exponent(record):
    table = np.c_[0.04 * np.arange(4000), record("lorenz63", 0.04, 4000)]
    np.savetxt("lorenz.csv", table, delimiter=",", header="t,x,y,z", comments="")
    result = run_examples("docs/networks.md")["result"]
    assert result.exponents[0] == pytest.approx(0.906, rel=0.05)


@pytest.mark.slow
def test_tutorial_gives_the_documented_verdicts():
    run_examples("docs/tutorial.md")
    verdicts = [row["verdict"] for row in read_json("campaign-scan/scan.json")["rows"]]
    assert verdicts.pop(5) in ("chaotic", "undetermined")  # near a periodic window
    assert verdicts == ["stochastic"] * 2 + ["regular"] * 3 + ["chaotic"]
    (change,) = read_json("ramp-scan/scan.json")["changes"]
    assert change["at"] == pytest.approx(1.8, abs=0.2)
    assert read_json("settled/result.json")["verdict"] == "regular"
    low, high = read_json("report/result.json")["intervals"][0]
    assert low < read_json("without-hum/result.json")["exponents"][0] < high


@pytest.mark.slow
def test_field_tutorial_draws_three_figures_of_the_known_spectrum():
    namespace = run_examples("docs/field_tutorial.md")
    spectrum = namespace["spectrum"]
    assert spectrum.exponents[0] == pytest.approx(0.048, rel=0.2)
    assert spectrum.kaplan_yorke == pytest.approx(4.25, rel=0.05)
    assert spectrum.finite_time.mean(axis=0) == pytest.approx(spectrum.exponents, abs=0.01)
    assert namespace["closed_loop"].std() == pytest.approx(namespace["data"].std(), rel=0.05)
    for name in ("densities", "spectrum", "finite_time"):
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_workflow_examples_pass_a_dry_run(tmp_path):
    copy_project(tmp_path, {})
    run_python_examples("docs/tutorial.md")
    write_example_files("docs/equations.md")
    write_example_files("docs/workflow.md")
    np.save("data.npy", np.sin(np.outer(np.arange(1000), [0.3, 0.5, 0.7])))
    commands = get_commands("docs/workflow.md", "snakemake")
    assert commands
    for arguments in commands:
        command = [sys.executable, "-m", "snakemake", "--dry-run", *arguments]
        process = subprocess.run(command, capture_output=True, text=True)
        assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.slow
def test_field_command_writes_a_report():
    np.save("snapshots.npy", simulate_kuramoto_sivashinsky(22, 64, 4000))
    run_examples("docs/fields.md")
    assert read_json("report/result.json")["kaplan_yorke"] == pytest.approx(4.25, rel=0.05)
    assert len(Path("report/convergence.csv").read_text("utf-8").splitlines()) > 1


def test_every_page_with_examples_is_tested():
    pages_with_examples = {
        page
        for page in PAGES
        if any(get_code_blocks(page, language) for language in ("python", "yaml", "console"))
        or any(get_commands(page, program) for program in ("echolyap", "snakemake"))
    }
    other_pages = {
        "docs/equations.md",
        "docs/tutorial.md",
        "docs/field_tutorial.md",
        "docs/fields.md",
        "docs/networks.md",
        "docs/workflow.md",
    }
    assert pages_with_examples == {*RECORDING_PAGES, *other_pages}


def test_documented_make_targets_exist():
    rules = re.findall(r"^([\w./ -]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    documented = re.findall(r"(?:^|`)make ([\w./-]+)", "\n".join(PAGES.values()), re.MULTILINE)
    assert {"study", "test"} <= set(documented) <= set(" ".join(rules).split())


def test_links_anchors_and_figures_exist():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', text):
            target = (ROOT / page).parent / path if path else ROOT / page
            assert target.exists(), f"{page}: {path}"
            if anchor:
                assert anchor in get_heading_anchors(target.read_text("utf-8")), f"{page}: {anchor}"


def test_refresh_copies_existing_results_and_names_absent_ones(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "docs")
    refresh_page = runpy.run_path(str(ROOT / "docs/refresh.py"))["refresh_page"]
    Path("results/paper").mkdir(parents=True)
    Path("figures").mkdir()
    Path("results/paper/table.md").write_text("new table\n")
    Path("results/paper/spectrum.png").write_bytes(b"new figure")
    unchanged_text = (
        "<!-- results/noise/table.md -->\nold table\n<!-- end -->\n"
        "<!-- headline/speed -->\nold headline\n<!-- end -->\n"
        "![](figures/paper-spectrum.png) ![](figures/noise-errors.png)\n"
    )
    page = tmp_path / "page.md"
    page.write_text(f"<!-- results/paper/table.md -->\nold table\n<!-- end -->\n{unchanged_text}")

    refresh_page(page, tmp_path / "results")

    refreshed_block = "<!-- results/paper/table.md -->\n\nnew table\n\n<!-- end -->\n"
    assert page.read_text() == refreshed_block + unchanged_text
    assert Path("figures/paper-spectrum.png").read_bytes() == b"new figure"
    skipped = re.findall(r"Skipped (\S+):", capsys.readouterr().out)
    assert skipped == ["results/noise/table.md", "headline/speed", "figures/noise-errors.png"]
