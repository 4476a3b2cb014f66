"""Checks of a frame's readings that need no trained model, shared by all model kinds."""
