"""Replace a set of output files without touching a file that echolyap did not write.

A manifest in the output directory lists the SHA-256 of each file that the last run wrote. A file
is owned by echolyap only while it matches its entry.
"""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from echolyap._runtime.files import PathLike, compute_checksum, encode_json
from echolyap._runtime.interrupts import defer_interrupt
from echolyap.errors import InputError
from echolyap.outputs import legacy

MAX_NETWORK_COUNT = 6
FIGURE_NAMES = (
    "overview",
    "modes",
    "time_series",
    "finite_time",
    "attractor",
    "return_map",
    "divergence",
    "surrogates_recurrence",
    "correlation_sum",
    "convergence",
)

type Checksums = dict[str, list[str]]  # by relative path; two while a replacement is under way


def check_not_input(path: Path, input_paths: Iterable[PathLike]) -> None:
    if path.exists() and any(os.path.exists(p) and path.samefile(p) for p in input_paths):
        raise InputError(f"{path} is an input, and the output would replace it. Write elsewhere.")


def make_collision_error(paths: Iterable[Path]) -> InputError:
    return InputError(
        f"{', '.join(map(str, paths))}: not written by echolyap, or edited since. Write elsewhere, "
        "or replace with --force (overwrite=True)."
    )


@dataclass(frozen=True)
class OutputSet:
    """The files that one command can write, as paths relative to its output directory.

    A reader takes the `entry_points` for the whole result, so they are removed first and
    written last.
    """

    kind: str
    entry_points: tuple[str, ...]
    attachments: tuple[str, ...]
    find_legacy_files: Callable[[Path, Collection[str]], list[str]]

    @property
    def names(self) -> tuple[str, ...]:
        return *self.attachments, *self.entry_points

    @property
    def manifest_name(self) -> str:
        return f".echolyap-{self.kind}.json"

    def find_owned_files(self, directory: Path) -> Checksums:
        """The files in `directory` that are as echolyap wrote them."""
        names = [
            name
            for name in self.names
            if (directory / name).is_file() and not (directory / name).is_symlink()
        ]
        checksums = {name: compute_checksum(directory / name) for name in names}
        if not (manifest_path := directory / self.manifest_name).exists():
            return {name: [checksums[name]] for name in self.find_legacy_files(directory, names)}
        try:
            recorded = json.loads(manifest_path.read_bytes())["sha256"]
            return {n: [checksums[n]] for n in names if checksums[n] in recorded.get(n, ())}
        except ValueError, LookupError, TypeError, AttributeError:
            return {}  # no file is owned if the manifest is corrupt

    def check_writable(
        self,
        directory: Path,
        names: Iterable[str] | None = None,
        *,
        input_paths: Collection[PathLike] = (),
        overwrite: bool = False,
    ) -> Checksums:
        """Raise unless `names`, by default all, can be written. Return the owned files."""
        directory.mkdir(parents=True, exist_ok=True)
        owned = self.find_owned_files(directory)
        collisions = []
        for name in self.names if names is None else names:
            check_not_input(path := directory / name, input_paths)
            if path.is_dir():
                raise InputError(f"{path} is a directory, but the output needs it as a file.")
            if os.path.lexists(path.parent) and not path.parent.is_dir():
                raise InputError(f"{path.parent} is a file, but the output needs a directory.")
            if os.path.lexists(path) and name not in owned:
                collisions.append(path)
        if collisions and not overwrite:
            raise make_collision_error(collisions)
        return owned

    def write_files(
        self,
        directory: PathLike,
        contents: Mapping[str, bytes],
        *,
        input_paths: Collection[PathLike] = (),
        overwrite: bool = False,
    ) -> None:
        """Replace the previous output in `directory` by `contents`, keyed by relative path.

        Everything is staged before the first file is touched, so a full disk leaves the previous
        output whole.
        """
        directory = Path(directory)
        directory.mkdir(parents=True, exist_ok=True)
        new = {name: [hashlib.sha256(content).hexdigest()] for name, content in contents.items()}
        with _lock_directory(directory), defer_interrupt():
            old = self.check_writable(directory, new, input_paths=input_paths, overwrite=overwrite)
            for name in old.keys() - new.keys():
                check_not_input(directory / name, input_paths)
            # After a kill, the journal marks the files of both versions as owned.
            journal = {name: old.get(name, []) + new.get(name, []) for name in old | new}
            staged = {
                **contents,
                "journal": encode_json({"sha256": journal}),
                "manifest": encode_json({"sha256": new}),
            }
            with self._stage_files(directory, staged) as staged_paths:
                staged_paths["journal"].replace(directory / self.manifest_name)
                for name in reversed(self.names):
                    if name in journal:
                        (directory / name).unlink(missing_ok=True)
                for name in sorted(contents, key=self.names.index):
                    staged_paths[name].replace(directory / name)
                staged_paths["manifest"].replace(directory / self.manifest_name)

    @contextmanager
    def _stage_files(
        self, directory: Path, contents: Mapping[str, bytes]
    ) -> Iterator[dict[str, Path]]:
        """Write beside each target, under fixed names, so that a killed run's are cleaned up."""
        paths = {
            name: (directory / name).with_name(f".echolyap-{self.kind}-{Path(name).name}.tmp")
            for name in (*self.names, "journal", "manifest")
        }
        try:
            for name, content in contents.items():
                paths[name].parent.mkdir(exist_ok=True)
                paths[name].unlink(missing_ok=True)
                with paths[name].open("xb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())  # network file systems report a full disk late
            yield paths
        finally:
            for path in paths.values():
                with suppress(OSError):
                    path.unlink()


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Serialize concurrent writers, where the platform and the file system have locks."""
    descriptor = None
    with suppress(ImportError, OSError):
        import fcntl

        descriptor = os.open(directory, os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


REPORT_OUTPUTS = OutputSet(
    "report",
    entry_points=("result.json", "report.html"),
    attachments=(
        "exponents.csv",
        "convergence.csv",
        *(f"network{index + 1}.npz" for index in range(MAX_NETWORK_COUNT)),
        *(f"figures/{name}.{suffix}" for name in FIGURE_NAMES for suffix in ("pdf", "csv")),
    ),
    find_legacy_files=legacy.find_report_files,
)
SCAN_OUTPUTS = OutputSet(
    "scan", ("scan.csv", "scan.json"), ("scan.pdf", "scan.png"), legacy.find_scan_files
)
SWEEP_OUTPUTS = OutputSet(
    "sweep", ("sweep.csv",), ("sweep.pdf", "sweep.png"), legacy.find_sweep_files
)
