"""Calibration, frame validation and linear estimation, shared by all difference-imaging models."""
