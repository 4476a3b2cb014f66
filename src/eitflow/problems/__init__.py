"""Inverse problems other than EIT: a prior, a simulator and, with Gaussian noise, a likelihood."""
