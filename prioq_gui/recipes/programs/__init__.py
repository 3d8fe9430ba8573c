"""Finding the programs that recipes declare, and checking that they work."""
