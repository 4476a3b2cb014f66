"""File readers and writers, plots, and conversion to xarray."""
