"""The demo, the doctor and the benchmark."""
