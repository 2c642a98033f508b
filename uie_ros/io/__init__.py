"""Files: `formats.open_recording` reads them, and `exports` writes them."""
