"""Camera frame in, enhanced frame out."""
