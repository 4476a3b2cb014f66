"""Simulated recordings of breathing chests."""
