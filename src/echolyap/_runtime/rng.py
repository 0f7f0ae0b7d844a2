"""Reproducible random streams."""

import zlib

import numpy as np

from echolyap.errors import InputError


def make_rng(seed: int, *identity: object) -> np.random.Generator:
    """Create the random stream of one job, independent of job order and core count.

    Parameters
    ----------
    seed : int
        The master seed, non-negative.
    *identity
        Values whose `str` identifies the job.

    Returns
    -------
    numpy.random.Generator
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a non-negative integer, not {seed!r}.")
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in identity)])
