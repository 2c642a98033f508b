"""The recipes of `realtime`."""
