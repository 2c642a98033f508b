"""From raw samples to echoes in units of the seabed's level."""
