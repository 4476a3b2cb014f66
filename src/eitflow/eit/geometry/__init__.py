"""Outlines, meshes and electrodes of the imaged bodies."""
