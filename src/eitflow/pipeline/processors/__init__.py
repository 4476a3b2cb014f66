"""Stateful steps over a sequence of frames, shared by files and the gateway."""
