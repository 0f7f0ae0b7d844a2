"""Print the benchmark table and write it to results/. Arguments choose groups by name."""

import sys
from pathlib import Path

import bench_equations
import bench_experiments
import bench_fields
import bench_interfaces
import bench_networks
import bench_peers
import numpy as np
from tabulate import tabulate
from threadpoolctl import threadpool_limits
from timing import BenchmarkRow, measure_seconds

from studies.storage import load_json, save_json, save_text

RESULTS_PATH = Path("results/bench.json")
GROUPS = {
    "networks": bench_networks.run_paper_size,
    "equations": bench_equations.run_benchmarks,
    "peers": bench_peers.run_benchmarks,
    "sizes": bench_networks.run_other_sizes,
    "interfaces": bench_interfaces.run_benchmarks,
    "experiments": bench_experiments.run_benchmarks,
    "fields": bench_fields.run_benchmarks,
}


def measure_peak_flops() -> float:
    """FLOP/s of a large matrix product, which is the practical peak of one core."""
    matrix = np.ones((1500, 1500))
    other = matrix.copy()
    return 2 * 1500**3 / min(measure_seconds(lambda: matrix @ other) for _ in range(5))


def _format_duration(time: float | None, unit: str | None) -> str:
    if time is None:
        return ""
    return f"{time * 1e6:,.{2 * (time < 1e-4)}f} µs per {unit}" if unit else f"{time:.3g} s"


def _format_row(row: BenchmarkRow, peak_flops: float) -> list[str]:
    utilization = f"{row['flops'] / row['ours'] / peak_flops:.0%} of peak" if "flops" in row else ""
    return [
        row["name"],
        _format_duration(row["ours"], row.get("unit")),
        row["peer"] or "",
        _format_duration(row["theirs"], row.get("unit")),
        f"{row['speedup']:.1f}" if row["speedup"] else "",
        row.get("note", utilization),
    ]


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(GROUPS):
        raise SystemExit(f"Unknown group {unknown.pop()!r}. There are: {', '.join(GROUPS)}.")
    previous_rows = load_json(RESULTS_PATH) if RESULTS_PATH.exists() else []
    rows_by_name = {row["name"]: row for row in previous_rows}  # so that one group can be run alone
    header = ["Work", "echolyap", "Peer", "Peer's time", "Speed-up", "Note"]
    with threadpool_limits(1):
        peak_flops = measure_peak_flops()
        for name in sys.argv[1:] or GROUPS:
            rows = list(GROUPS[name]())
            rows_by_name |= {row["name"]: row for row in rows}
            text = (
                tabulate(
                    [_format_row(row, peak_flops) for row in rows],
                    header,
                    "github",
                    disable_numparse=True,
                )
                + "\n"
            )
            if name == "networks":
                text += f"\nThe peak is {peak_flops / 1e9:.0f} GFLOP/s.\n"
            print(text, flush=True)
            save_text(f"results/bench/{name}.md", text)
            save_json(RESULTS_PATH, list(rows_by_name.values()))


if __name__ == "__main__":
    main()
