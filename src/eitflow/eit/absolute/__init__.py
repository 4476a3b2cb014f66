"""Absolute imaging on the benchmark rig, under priors that have a density."""
