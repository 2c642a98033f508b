"""Side-scan waterfall in, labels out."""
