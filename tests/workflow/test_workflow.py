"""End-to-end tests of the workflow, on a copy of the project with the settings of smoke.yaml."""

import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import yaml
from helpers import read_json
from project_copy import copy_project

pytestmark = pytest.mark.slow

CAPTURE_OPTIONS = {"text": True, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}


def build_command(project, *arguments, overlay=None):
    (project / "overlay.yaml").write_text(yaml.safe_dump(overlay or {}))
    snakemake = [project / ".venv/bin/python", "-m", "snakemake", "--cores", "2"]
    return [*snakemake, *arguments, "--configfile", "smoke.yaml", "overlay.yaml"]


def run_snakemake(project, *arguments, overlay=None, check=True):
    command = build_command(project, *arguments, overlay=overlay)
    result = subprocess.run(command, cwd=project, **CAPTURE_OPTIONS)
    if check:
        assert result.returncode == 0, result.stdout[-4000:]
    return result


def count_planned_jobs(project, *targets, overlay=None):
    """Return the number of jobs of each rule in a dry run."""
    output = run_snakemake(project, "--dry-run", *targets, overlay=overlay).stdout
    counts = re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE)
    return {rule: int(count) for rule, count in counts if rule not in ("total", "all", *targets)}


def load_summary(project, study):
    return read_json(project / "results" / study / "summary.json")


@pytest.fixture(scope="module")
def project_copy(tmp_path_factory):
    """A copy of the project. Its path has spaces and non-ASCII characters."""
    project = copy_project(tmp_path_factory.mktemp("run") / "étude à part", {})
    (project / ".venv").symlink_to(sys.prefix)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(project / "src"))  # the copy's library, which tests may edit
        yield project


@pytest.fixture(scope="module")
def project(project_copy):
    """The copy after the smoke run."""
    run_snakemake(project_copy)
    return project_copy


def test_smoke_run_writes_summaries_and_figures(project):
    paper = load_summary(project, "paper")
    assert paper["target"]["exponents"][8] == pytest.approx(-1.3171, abs=0.03)
    assert np.mean(paper["esn"]["members"], axis=0) == pytest.approx(paper["esn"]["exponents"])
    assert (project / "results/paper/spectrum.pdf").read_bytes().startswith(b"%PDF")
    for path in project.glob("results/**/*.npz"):
        with np.load(path, allow_pickle=False) as archive:
            assert all(array.dtype != object for array in archive.values())


def test_sensitivity_variants_change_only_their_settings(project):
    variants = load_summary(project, "sensitivity")["readings"]
    baseline = variants["default"]["pool"][0]
    assert variants["own-tuning"]["pool"][0]["exponents"] == baseline["exponents"]
    for name in ("one-fold", "mean-degree", "input-noise"):
        assert variants[name]["pool"][0]["score"] != baseline["score"]
    assert variants["input-noise"]["pool"][0]["hyperparameters"]["input_noise"] == 0.0006
    assert "Uses the answer" in (project / "results/sensitivity/table.md").read_text("utf-8")


def test_scoreboard_scores_all_splits(project):
    summary = load_summary(project, "scoreboard")
    scores = summary["records"]
    assert scores["flows/Lorenz/0"]["exponents"][0] == pytest.approx(0.068, rel=0.02)
    assert scores["flows/Lorenz/0"]["ratio"] == pytest.approx(1, abs=0.1)
    assert summary["equations"]["Lorenz"]["exponents"][1] == 0
    assert scores["toker/arma/0"]["verdict"] == "stochastic"
    assert {score["half"] for score in scores.values()} == {"calibration", "test", "sensors"}
    assert scores["henon/0"] == load_summary(project, "sensors")["records"]["henon/0"]


def test_fields_scores_a_record_against_its_reference(project):
    case = load_summary(project, "fields")["development/ks22"]
    assert case["reference"]["exponents"][0] == pytest.approx(0.048, rel=0.2)
    assert case["reference"]["kaplan_yorke"]["value"] == pytest.approx(4.25, abs=0.1)
    (record,) = case["records"]
    assert record["verdict"] in ("chaotic", "undetermined")  # it spans only 50 Lyapunov times
    assert "KS, L = 22" in (project / "results/fields/table.md").read_text("utf-8")


def test_fitted_calibration_has_keys_of_shipped_calibration(project):
    shipped = read_json(project / "src/echolyap/inference/calibration.json")
    assert load_summary(project, "calibrate").keys() == shipped.keys()


def test_second_run_plans_no_jobs(project):
    assert count_planned_jobs(project) == {}


def test_killed_run_resumes_to_identical_summary(project):
    expected = load_summary(project, "sweep")
    arguments = "sweep", "--forcerun", "simulate_sweep_recording"
    command = build_command(project, *arguments)
    with subprocess.Popen(command, cwd=project, start_new_session=True, **CAPTURE_OPTIONS) as run:
        while not any(project.glob(".snakemake/scripts/*simulate_sweep_recording.py")):
            assert run.poll() is None
            time.sleep(0.05)
        os.killpg(run.pid, signal.SIGKILL)
    run_snakemake(project, *arguments)
    assert load_summary(project, "sweep") == expected


def test_additional_member_reuses_existing_results(project):
    jobs = count_planned_jobs(project, "paper", overlay={"paper": {"members": 3}})
    assert jobs["tune_esn"] == jobs["train_esn"] == jobs["simulate_trajectory"] == 1
    assert "compute_reference_exponents" not in jobs


def test_changed_setting_reruns_only_dependent_rules(project):
    overlay = {"sources": {"rijke-coarse": {"window": 2}}}
    assert set(count_planned_jobs(project, "paper", overlay=overlay)) == {
        "compute_reference_exponents",
        "compute_network_exponents",
        "summarize_paper",
        "draw_figure",
        "write_table",
    }


@pytest.mark.parametrize(
    ("path", "target", "rerun_rule", "cached_rule"),
    [
        ("plotting/style.py", "paper", "draw_figure", "summarize_paper"),
        ("networks/kernels.py", "paper", "tune_esn", "simulate_trajectory"),
        ("inference/calibration.json", "sensors", "score_test_cases", "compute_statistics"),
        ("inference/analysis.py", "fields", "infer_field_case", "simulate_field"),
        ("inference/analysis.py", "fields", "summarize_fields", "compute_field_reference"),
    ],
)
def test_source_edit_reruns_only_dependent_rules(project, path, target, rerun_rule, cached_rule):
    source = project / "src/echolyap" / path
    backup = source.rename(source.with_suffix(".backup"))  # preserves the modification time
    source.write_text(backup.read_text() + "\n")
    try:
        jobs = count_planned_jobs(project, target)
    finally:
        backup.replace(source)
    assert rerun_rule in jobs
    assert cached_rule not in jobs


def test_invalid_settings_are_reported_before_any_job(project):
    result = run_snakemake(project, overlay={"paper": {"membres": 3, "noise": -1}}, check=False)
    assert result.returncode != 0
    assert "paper.membres: unknown key" in result.stdout
    assert "paper.noise" in result.stdout
    assert "Traceback" not in result.stdout


def test_sensor_incompatible_with_system_is_reported(project):
    result = run_snakemake(project, overlay={"sweep": {"source": "lorenz63"}}, check=False)
    assert "lorenz63 has no microphone" in result.stdout


def test_recordings_table_includes_unreadable_file(project):
    np.save(project / "my tone.npy", np.sin(0.4 * np.arange(2000)))
    (project / "*notes*.csv").write_text("no numbers here")
    (project / "runs.csv").write_text("file,power\nmy tone.npy,600\n")
    overlay = {"recordings": [{"path": "my*.npy", "dt": 0.5, "by": "runs.csv"}, "*notes*.csv"]}
    run_snakemake(project, "recordings", overlay=overlay)
    tone, notes = load_summary(project, "recordings")["recordings"]
    assert (tone["verdict"], tone["dt"], notes["verdict"]) == ("regular", 0.5, "unreadable")
    assert tone["at"] == 600
    assert (project / "results/recordings/scan.pdf").exists()
    assert (project / tone["folder"] / "report.html").exists()
    assert r"\*notes\*" in (project / "results/recordings/table.md").read_text()


def test_report_includes_captions(project):
    run_snakemake(project, "--report", "report.html")
    assert "Figure 2" in (project / "report.html").read_text()


# The remaining tests replace the results of `paper` and `converged`.


def write_henon_recording(path, sample_count):
    rows, x, y = ["time,$x,y,unused"], 0.63, 0.19
    for index in range(sample_count):
        x, y = 1 - 1.4 * x**2 + y, 0.3 * x
        rows.append(f"{0.5 * index},{x},{y},{index**2 % 7}")
    path.write_text("\n".join(rows))


def test_studies_accept_recorded_source(project_copy):
    project = project_copy
    write_henon_recording(project / "my henon.csv", 3000)
    source = {"path": "my henon.csv", "columns": ["$x", "y"], "start": 250, "lyapunov_time": 1.2}
    study = {"source": "recorded", "train": 800, "test": 2000}
    overlay = {
        "studies": ["paper", "converged"],
        "sources": {"recorded": source},
        "paper": study,
        "converged": study,
    }
    run_snakemake(project, overlay=overlay)
    for name in ("paper", "converged"):
        summary = load_summary(project, name)
        assert "target" not in summary
        assert (summary["recording"]["samples"], summary["recording"]["dt"]) == (1920, 0.5)
        assert summary["esn"]["exponents"][0] == pytest.approx(0.4192 / 0.5, rel=0.1)
        assert "λ2" in (project / "results" / name / "table.md").read_text("utf-8")
    assert summary["esn"]["exponents"][1] == pytest.approx(-1.6232 / 0.5, rel=0.1)
    esn = summary["paper_esn"]
    is_accurate = np.isclose(esn["exponents"], np.array([0.4192, -1.6232]) / 0.5, rtol=0.1)
    assert np.all(is_accurate | esn["unreliable"])
    assert not any(summary["esn"]["unreliable"])
    assert count_planned_jobs(project, overlay=overlay) == {}

    result = run_snakemake(project, "sensitivity", overlay=overlay, check=False)
    assert result.returncode != 0
    assert "paper.source=recorded is a recording" in result.stdout
    assert "Traceback" not in result.stdout

    write_henon_recording(project / "my henon.csv", 3001)
    jobs = count_planned_jobs(project, "paper", overlay=overlay)
    assert jobs["extract_trajectory"] == jobs["tune_esn"] == jobs["train_esn"] == 2


@pytest.mark.parametrize(
    ("expression", "expected_exponent", "tolerance"),
    [("1 - 1.9 * abs(x)", np.log(1.9), 1e-6), ("3.9 * x * (1 - x)", 0.4953, 0.02)],
)
def test_converged_study_accepts_user_model(project, expression, expected_exponent, tolerance):
    (project / "model.py").write_text(
        f"import echolyap\nsystem = echolyap.Map(lambda x: {expression}, [0.3], jitter=0.01)\n"
    )
    overlay = {
        "sources": {"mine": {"system": "model.py:system", "dt": 1, "lyapunov_time": 2}},
        "converged": {"source": "mine", "train": 1000, "test": 5000},
    }
    run_snakemake(project, "converged", overlay=overlay)
    summary = load_summary(project, "converged")
    reference_exponents = summary["target"]["exponents"]
    assert reference_exponents == pytest.approx([expected_exponent], rel=tolerance)
    assert summary["esn"]["exponents"] == pytest.approx(reference_exponents, abs=0.03)
