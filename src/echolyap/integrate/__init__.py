"""Runge-Kutta integration of states and tangent vectors.

A single trajectory (`solvers`, `trajectory_kernels`, `delay_history`) and a SIMD ensemble
(`ensemble_state`, `ensemble_kernels`, `implicit`, `events`) share `tableaus`, `stage_sums`,
`controller` and `status`.
"""
