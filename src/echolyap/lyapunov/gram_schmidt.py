"""Modified Gram-Schmidt orthonormalization, for one set of vectors or one set per SIMD lane.

The elements of the arrays are either float64 scalars or SIMD vectors.
"""

from echolyap._runtime.arrays import Array
from echolyap._runtime.jit import compile_inline
from echolyap._runtime.simd import make_zero, sqrt


@compile_inline
def compute_inner_product(first: Array, second: Array, weights: Array | None) -> float:
    """The inner product of `weights * first` and `weights * second`, all of shape (size,)."""
    total = make_zero(first)
    for i in range(len(first)):
        if weights is None:
            total += first[i] * second[i]
        else:
            total += (weights[i] * first[i]) * (weights[i] * second[i])
    return total


@compile_inline
def orthonormalize_rows(rows: Array, weights: Array | None, r_factor: Array) -> None:
    """Factorize `rows.T = Q R`, with Q orthonormal under `compute_inner_product`.

    Overwrites `rows` (row_count, size) with `Q.T`, and the upper triangle of the square
    `r_factor` with R. A rank-deficient or non-finite input leaves 0, inf or NaN on its diagonal.
    """
    row_count, size = rows.shape
    for k in range(row_count):
        for j in range(k):
            projection = compute_inner_product(rows[j], rows[k], weights)
            r_factor[j, k] = projection
            for i in range(size):
                rows[k, i] -= projection * rows[j, i]
        norm = sqrt(compute_inner_product(rows[k], rows[k], weights))
        r_factor[k, k] = norm
        inverse_norm = 1 / norm
        for i in range(size):
            rows[k, i] *= inverse_norm
