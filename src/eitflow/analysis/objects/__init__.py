"""Analysis of the objects in a sequence of frames."""
