"""The shipped bundles, a folder each. Data only."""
