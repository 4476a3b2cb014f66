"""Array types, errors, validation, JIT compilation, threads, timers and the GPU."""
