"""Posterior inference for any model kind: engines, MCMC refinement and diagnostics."""
