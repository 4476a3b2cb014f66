"""Accuracy and speed of the Gaussian models, beside pyEIT on the same meshes."""
