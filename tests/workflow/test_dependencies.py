from pathlib import Path

import pytest

from studies import dependencies


@pytest.fixture
def find_script_sources(tmp_path, monkeypatch):
    """A function from a script's code to the names of the files that it depends on."""
    monkeypatch.setattr(dependencies, "SCRIPT_DIRECTORY", tmp_path)

    def find_file_names(code):
        (tmp_path / "script.py").write_text(code)
        return {Path(path).name for path in dependencies.find_sources("script")}

    return find_file_names


@pytest.mark.parametrize("statement", ["import echolyap", "from echolyap import infer"])
def test_public_name_resolves_to_transitive_sources(find_script_sources, statement):
    assert {"kalman.py", "calibration.json"} <= find_script_sources(statement)


@pytest.mark.parametrize(
    ("statement", "included", "excluded"),
    [
        ("from echolyap import make_rng", "rng.py", "kalman.py"),
        ("from echolyap.networks import EchoStateConfig", "tuning.py", "full_state.py"),
        ("from echolyap.systems import rijke", "rijke.py", "classics.py"),
    ],
)
def test_public_name_excludes_rest_of_package(find_script_sources, statement, included, excluded):
    file_names = find_script_sources(statement)
    assert included in file_names
    assert excluded not in file_names
