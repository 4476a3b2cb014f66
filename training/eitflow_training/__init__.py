"""The training pipeline, from a recipe to a bundle: simulate, fit, export and evaluate."""
