"""Uploaded recordings, which a gateway's subprocess reads and a worker's subprocess analyzes."""
