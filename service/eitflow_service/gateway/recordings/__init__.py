"""Uploaded recordings, parsed by `eitflow.io.readers` in a subprocess."""
