"""Inference for a high-dimensional state, from the coefficients of its POD modes."""
