"""Work on files: enhancing, segmenting, scoring and benchmarks."""
