"""A model file always runs as it is now."""

import os
import subprocess
import sys

import pytest

import echolyap
from studies.dependencies import find_model_sources

MODEL = "import echolyap\n{}\nsystem = echolyap.Flow(lambda x: -RATE * x, [1.0])\n"
LAYOUTS = {
    "model.py": MODEL.format("RATE = {}"),
    "rates.py": MODEL.format("from rates import RATE"),
    "package/rates.py": MODEL.format("from package import rates\nRATE = rates.RATE"),
}


def write_model(directory, edited_name, rate):
    """With the same size and modification time for every rate."""
    sources = {edited_name: "RATE = {}", "model.py": LAYOUTS[edited_name]}
    for name, source in sources.items():
        (path := directory / name).parent.mkdir(exist_ok=True)
        path.write_text(source.format(rate))
        os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("edited_name", LAYOUTS)
@pytest.mark.slow
def test_edit_takes_effect_in_one_process(edited_name, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for rate in (1, 2):
        write_model(tmp_path, edited_name, rate)
        result = echolyap.spectrum(f"{tmp_path}/model.py:system")
        assert result.exponents == pytest.approx([-rate], rel=1e-4)


@pytest.mark.slow
def test_stale_bytecode_is_ignored(tmp_path):
    write_model(tmp_path, "rates.py", 1)
    subprocess.check_call([sys.executable, "-m", "compileall", "-q", tmp_path])
    write_model(tmp_path, "rates.py", 2)
    result = echolyap.spectrum(f"{tmp_path}/model.py:system")
    assert result.exponents == pytest.approx([-2], rel=1e-4)


@pytest.mark.slow
def test_modules_of_the_same_name_in_two_directories_stay_apart(tmp_path):
    for rate in (1, 2):
        (directory := tmp_path / str(rate)).mkdir()
        write_model(directory, "rates.py", rate)
        result = echolyap.spectrum(f"{directory}/model.py:system")
        assert result.exponents == pytest.approx([-rate], rel=1e-4)


@pytest.mark.parametrize("edited_name", LAYOUTS)
def test_workflow_depends_on_the_imported_modules(edited_name, tmp_path):
    write_model(tmp_path, edited_name, 1)
    (tmp_path / "unrelated.py").touch()
    expected = {str(tmp_path / name) for name in ("model.py", edited_name)}
    assert set(find_model_sources(str(tmp_path / "model.py"))) == expected
