"""Run a sweep on a private one-machine Slurm, cancel a job, resume, and compare with a local run.

Needs root, and the programs of Debian's slurm-wlm and munge.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from project_copy import SNAKEMAKE_COMMAND, copy_project, read_summaries

SWEEP_CONFIG = {"studies": ["sweep"], "sweep": {"values": [0.1, 0.5, 1, 2, 3, 7]}}
SLURM_CONFIG = """ClusterName=local
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={0}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=localhost CPUs=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
"""


def read_output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def wait_for_output(*command: str) -> str:
    """The first output of a command that is repeated until it has one."""
    for _ in range(120):
        if text := read_output(*command):
            return text
        time.sleep(1)
    raise TimeoutError(" ".join(command))


@contextmanager
def start_slurm(directory: Path) -> Iterator[None]:
    # Snakemake's jobs lose SLURM_CONF, so the file must be at its default path.
    config_path, key_path = Path("/etc/slurm/slurm.conf"), directory / "munge.key"
    if config_path.exists():
        raise SystemExit(f"{config_path} exists. Run this on a machine without a Slurm of its own.")
    directory.chmod(0o755)
    key_path.touch(0o600)
    key_path.write_bytes(os.urandom(128))
    files = [f"--{name}-file={directory}/munge.{name}" for name in ("key", "pid", "seed")]
    with ExitStack() as stack:
        stack.callback(config_path.unlink)
        config_path.write_text(SLURM_CONFIG.format(directory))
        for daemon in (
            ["munged", "-F", f"--socket={directory}/munge.sock", *files],
            ["slurmctld", "-D"],
            ["slurmd", "-D", "-N", "localhost"],
        ):
            stack.callback(stack.enter_context(subprocess.Popen(daemon)).terminate)
            time.sleep(1)
        wait_for_output("sinfo", "--noheader", "--states=idle", "--format=%N")
        yield


def main(directory: Path) -> None:
    local, cluster = (copy_project(directory / name, SWEEP_CONFIG) for name in ("local", "cluster"))
    subprocess.run([*SNAKEMAKE_COMMAND, "--cores", "2"], cwd=local, check=True)
    command = [*SNAKEMAKE_COMMAND, "--profile", "profiles/slurm"]
    with start_slurm(directory):
        with subprocess.Popen(command, cwd=cluster) as first_run:
            wait_for_output("find", str(cluster), "-name", "recording.log")
            job = wait_for_output(
                "squeue", "--noheader", "--states=running", "--format=%i"
            ).split()[0]
            subprocess.run(["scancel", job], check=True)
        assert first_run.returncode, "The cancelled job went unnoticed."
        subprocess.run(command, cwd=cluster, check=True)
    assert read_summaries(cluster) == read_summaries(local)
    print(f"Job {job} was cancelled. The resumed sweep has the numbers of the local one.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
