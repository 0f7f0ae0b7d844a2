"""Run each analysis command of an installed wheel, and compare with published exponents."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

import echolyap

HENON_EXPONENT, LORENZ_EXPONENT = 0.419, 0.906


def run_command(*arguments: str) -> Any:
    return json.loads(subprocess.check_output(["echolyap", *arguments, "--json"]))


def main() -> None:
    assert Path(echolyap.__file__).is_relative_to(sys.prefix), echolyap.__file__
    series = [0.1, 0.1]
    for _ in range(3000):
        series.append(1 - 1.4 * series[-1] ** 2 + 0.3 * series[-2])
    np.savetxt("henon.csv", np.random.default_rng(0).normal(series[100:], 0.005))

    inference = run_command("infer", "henon.csv", "--out", "report")
    assert inference["verdict"] == "chaotic"
    assert Path("report/figures/overview.pdf").is_file()
    sweep = run_command("sweep", "henon", "--over", "a=1,1.4", "--out", "sweep")
    run_command("train", "henon.csv", "--out", "network.npz", "--reservoir-size", "100")
    for result, expected in (
        (run_command("spectrum", "network.npz"), HENON_EXPONENT),
        (inference, HENON_EXPONENT),
        (sweep["rows"][1], HENON_EXPONENT),
        (run_command("spectrum", "lorenz63"), LORENZ_EXPONENT),
    ):
        np.testing.assert_allclose(result["exponents"][0], expected, rtol=0.05)
    print(f"The core package runs on Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
