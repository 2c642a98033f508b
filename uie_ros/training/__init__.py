"""The training loop, its recipes, and the export of bundles."""
