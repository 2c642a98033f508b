"""Labelled pings as pictures and maps."""
