"""The files that `uie evaluate` writes."""
