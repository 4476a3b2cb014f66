"""Matplotlib figures of results, created without pyplot's global state."""
