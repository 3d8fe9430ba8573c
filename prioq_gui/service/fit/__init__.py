"""Ready by: what fits the time that is left, and watching over what was promised."""
