"""Difference imaging of the log conductivity inside any outline."""
