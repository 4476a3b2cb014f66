"""The offline analysis of one subject's chest recordings."""
