"""The two stages: all between samples in and results out, on the caller's clock."""
