"""Between encoded pictures or video and arrays, for files and messages alike."""
