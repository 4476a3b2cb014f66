"""Correct a posterior by MCMC, and convert it for xarray and ArviZ.

Usage: python refine_a_frame.py
"""

import eitflow
from eitflow.eit.phantoms import phantom_frames

model, (voltages,) = eitflow.load("star"), phantom_frames("two-disks")
flow = model.posterior(voltages)
refined = model.refine(voltages, method="imh", proposals=2000, include=["samples"])
print(flow, refined, refined.refinement, sep="\n")

change = abs(refined.to_xarray().inclusion_probability - flow.to_xarray().inclusion_probability)
print(f"No pixel's probability moved by more than {change.max():.2f}")
print(refined.to_arviz())
