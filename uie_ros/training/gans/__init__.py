"""The recipes of the three published GANs."""
