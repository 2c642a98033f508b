"""What is written: bags, pictures, videos, maps and tables."""
