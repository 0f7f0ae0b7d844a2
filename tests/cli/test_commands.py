import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from echolyap.cli import main


def run_command(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


@pytest.mark.slow
def test_infer_prints_one_object_and_writes_a_report(capsys, tmp_path):
    times = np.arange(3000) / 100
    path, name = tmp_path / "tone.csv", r"<script>$\bad$</script>"
    np.savetxt(path, np.c_[times, np.sin(31 * times)], "%.3f", ",", header=f"t,{name}", comments="")
    status, out, _ = run_command(capsys, "infer", path, "--json", "--out", tmp_path / "out")
    result = json.loads(out)
    assert (status, result["verdict"], result["dt"]) == (0, "regular", 0.01)
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    table = np.loadtxt(tmp_path / "out/exponents.csv", delimiter=",", skiprows=1)
    assert table[1] == result["exponents"][0]


@pytest.mark.slow
def test_spectrum_of_a_file_that_prints(capsys, tmp_path):
    (tmp_path / "own.py").write_text(
        "import echolyap\nprint('loading')\n"
        "decay = echolyap.Flow(lambda x, rate=1: -rate * x, [1.0])\n"
    )
    _, out, _ = run_command(
        capsys, "spectrum", f"{tmp_path}/own.py:decay", "--set", "rate=8/3", "--json"
    )
    assert json.loads(out)["exponents"] == pytest.approx([-8 / 3], rel=1e-4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["infer", "nowhere.csv"], "No such file"),
        (["spectrum", "lorenz63", "--set", "r=3"], "sigma, rho, beta"),
        (["spectrum", "henon", "--exponents", "3"], "2 variable"),
        (["spectrum", "henon", "--seed", "-1"], "seed"),
    ],
)
def test_bad_input_gets_a_message(capsys, arguments, cause):
    status, out, error = run_command(capsys, *arguments)
    assert (status, out) == (1, "")
    assert cause in error


@pytest.mark.slow
def test_interrupt_ends_a_running_sweep():
    command = [sys.executable, "-m", "echolyap", "sweep", "rijke", "--over", "beta=6.8,7"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(timeout=6)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=2)[1] == b""
            assert process.returncode == -signal.SIGINT
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["spectrum", "henon"]])
def test_closed_pipe_prints_no_traceback(arguments):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "echolyap", *arguments]
    assert subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE).stderr == b""
    os.close(write_end)
