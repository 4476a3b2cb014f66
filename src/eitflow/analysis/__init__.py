"""Quantities derived from frames and their posterior images."""
