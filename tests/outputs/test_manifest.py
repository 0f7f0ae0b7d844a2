"""No command or `save()` destroys a file that echolyap did not write."""

import resource
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA_DIRECTORY, read_json

import echolyap
from echolyap.cli import main
from echolyap.outputs.manifest import REPORT_OUTPUTS

COMMANDS = {
    "report": ["infer", "short.csv"],
    "scan": ["scan", "short.csv"],
    "sweep": ["sweep", "henon", "--over", "a=1,1.1"],
}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("short.csv", np.sin(np.arange(60)))


def write_file(name, content=b"user data"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)


def read_tree(directory="."):
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("report", "figures/return_map.pdf"),
        ("report", "network4.npz"),
        ("report", "result.json"),
        ("scan", "scan.csv"),
        ("sweep", "sweep.png"),
    ],
)
def test_collision_is_refused_before_the_analysis(kind, name, capsys, monkeypatch):
    monkeypatch.setattr("threadpoolctl.ThreadpoolController.limit", pytest.fail)
    write_file(name)
    before = read_tree()
    assert main([*COMMANDS[kind], "--out", "."]) == 1
    assert name in capsys.readouterr().err
    assert read_tree() == before


@pytest.mark.slow
def test_force_replaces_a_collision_and_deletes_nothing_else():
    write_file("result.json")
    write_file("network4.npz")
    assert main([*COMMANDS["report"], "--out", ".", "--force"]) == 0
    assert read_json("result.json")["samples"] == 60
    assert Path("network4.npz").read_bytes() == b"user data"


@pytest.mark.parametrize(
    "arguments",
    [
        ["infer", "figures/divergence.csv"],
        ["infer", "link.csv"],
        ["scan", "scan.csv"],
        ["scan", "short.csv", "--by", "scan.csv"],
    ],
)
def test_force_never_replaces_an_input(arguments, capsys):
    for name in ("figures/divergence.csv", "scan.csv"):
        write_file(name, Path("short.csv").read_bytes())
    Path("link.csv").symlink_to("figures/divergence.csv")
    before = read_tree()
    assert main([*arguments, "--out", ".", "--force"]) == 1
    assert "is an input" in capsys.readouterr().err
    assert read_tree() == before


@pytest.mark.slow
def test_save_protects_inputs_and_edited_files():
    shutil.copy("short.csv", "exponents.csv")
    result = echolyap.infer("exponents.csv")
    with pytest.raises(echolyap.InputError, match="is an input"):
        result.save(".", overwrite=True)
    result.save("out")
    result.save("out")
    write_file("out/report.html")
    with pytest.raises(echolyap.InputError, match=r"report\.html"):
        result.save("out")
    result.save("out", overwrite=True)
    assert Path("out/report.html").read_bytes().startswith(b"<!doctype")


@pytest.mark.slow
def test_scan_does_not_read_its_own_output():
    for _ in range(2):
        assert main(["scan", ".", "--out", "."]) == 0
    assert len(read_json("scan.json")["rows"]) == 1


@pytest.mark.parametrize("kind", COMMANDS)
@pytest.mark.slow
def test_output_without_a_manifest_is_replaced(kind):
    shutil.unpack_archive(DATA_DIRECTORY / "legacy_outputs.tar.xz", filter="data")
    before = read_tree(kind)
    assert main([*COMMANDS[kind], "--out", kind]) == 0
    assert main([*COMMANDS[kind], "--out", "fresh"]) == 0
    assert read_tree(kind).keys() == read_tree("fresh").keys()
    assert read_tree(kind) != before


@pytest.mark.parametrize("name", ["network6.npz", "figures/overview.pdf", "exponents.csv"])
@pytest.mark.parametrize("is_appended", [False, True])
def test_user_file_in_a_report_without_a_manifest_is_kept(name, is_appended):
    shutil.unpack_archive(DATA_DIRECTORY / "legacy_outputs.tar.xz", filter="data")
    with Path("report", name).open("ab" if is_appended else "wb") as stream:
        stream.write(b"user data")
    before = read_tree()
    assert main([*COMMANDS["report"], "--out", "report"]) == 1
    assert read_tree() == before


@pytest.mark.slow
def test_full_disk_leaves_the_previous_report():
    main([*COMMANDS["report"], "--out", "out"])
    before = read_tree("out")
    process = subprocess.run(
        [sys.executable, "-m", "echolyap", *COMMANDS["report"], "--out", "out", "--seed", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert process.returncode == 1
    assert read_tree("out") == before


def test_kill_at_any_step_leaves_no_mixture_that_looks_complete(monkeypatch):
    old = dict.fromkeys(["network2.npz", "network1.npz", "result.json", "report.html"], b"old")
    new = dict.fromkeys(["network1.npz", "exponents.csv", "result.json", "report.html"], b"new")
    REPORT_OUTPUTS.write_files("out", old)
    snapshot_indices = count()

    def add_snapshot(operation):
        def run_operation(*arguments, **options):
            shutil.copytree("out", f"snapshot{next(snapshot_indices)}")
            return operation(*arguments, **options)

        return run_operation

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, add_snapshot(getattr(Path, name)))
        REPORT_OUTPUTS.write_files("out", new)
    assert next(snapshot_indices) > 10
    for directory in Path().glob("snapshot*"):
        files = {name: data for name, data in read_tree(directory).items() if name[0] != "."}
        if files.keys() & {"result.json", "report.html"}:
            version = old if files["result.json"] == b"old" else new
            assert files | {"report.html": version["report.html"]} == version
        REPORT_OUTPUTS.write_files(directory, new)
        assert read_tree(directory) == read_tree("out")


def test_network_save_replaces_only_an_unedited_network():
    network = echolyap.Network.load(shutil.copy(DATA_DIRECTORY / "format1.npz", "network.npz"))
    network.save("network.npz")
    network.save("network.npz")
    np.savez("edited.npz", **dict(np.load("network.npz")) | {"dt": 7.0})
    np.savez("foreign.npz", data=[1.0])
    for name in ("edited.npz", "foreign.npz", "short.csv"):
        before = read_tree()
        with pytest.raises(echolyap.InputError, match=name):
            network.save(name)
        assert read_tree() == before
        network.save(name, overwrite=True)
        assert echolyap.Network.load(name).dt == network.dt
