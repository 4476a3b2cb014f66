"""The training task, simulated devices and whitening that all difference models share."""
