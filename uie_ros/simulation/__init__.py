"""Synthetic water, side-scan and dives."""
