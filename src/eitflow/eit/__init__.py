"""Electrical impedance tomography: the forward model, priors and images."""
