"""The Gaussian model kind: any body, with a Matérn prior and no training."""
