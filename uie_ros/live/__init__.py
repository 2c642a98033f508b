"""What drives or inspects running nodes."""
