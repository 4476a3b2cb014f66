"""Verifies and times the GPU's engines, images and solver: `python -m benchmarks.gpu`."""
