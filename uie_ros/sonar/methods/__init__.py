"""From levelled echoes to labels."""
