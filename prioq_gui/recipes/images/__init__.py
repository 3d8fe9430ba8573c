"""The recipe that converts still pictures."""
