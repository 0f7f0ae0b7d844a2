"""JIT compilation, SIMD, threads, signals, files and random streams."""
