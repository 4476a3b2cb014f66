"""Difference imaging of circular tanks, with any measurement protocol."""
