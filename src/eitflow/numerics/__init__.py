"""Numerical routines that know nothing of EIT: order statistics and resistor networks."""
