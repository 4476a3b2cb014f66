"""Baseline methods for a `star` frame. Their weights and settings are stored in trained/."""
