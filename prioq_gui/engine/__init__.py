"""Five general queue systems."""
