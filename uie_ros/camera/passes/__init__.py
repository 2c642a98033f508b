"""The one pass over every pixel, for the CPU and as a graph for the GPU."""
