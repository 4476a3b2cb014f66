"""From observations to results: the model kind registry, sessions and stream processors."""
