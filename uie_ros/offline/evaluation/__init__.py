"""`uie evaluate`: scores of a recording, for each of the ways to process it."""
