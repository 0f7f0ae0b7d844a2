"""Tracing, automatic differentiation and code generation for right-hand sides."""
