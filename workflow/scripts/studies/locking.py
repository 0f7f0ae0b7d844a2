"""Exclude concurrent runs. Snakemake's lock files would outlive a killed run and block the next."""

import os
import sys


def acquire_lock(path: str) -> None:
    """Lock `path` until this process exits or is killed."""
    try:
        import fcntl

        fcntl.flock(os.open(path, os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SystemExit(
            f"The workflow is already running in this directory: {path} is locked."
        ) from None
    except ImportError, AttributeError, OSError:
        print(
            f"Cannot lock {path}: the file system supports no locks. Run one workflow at a time.",
            file=sys.stderr,
        )
