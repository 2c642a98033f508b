"""`uie evaluate`: scores, and their report."""
