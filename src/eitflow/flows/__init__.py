"""Conditional flows in torch. Serving imports them only for the torch engine."""
