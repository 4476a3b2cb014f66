"""Breath detection and ventilation indices."""
