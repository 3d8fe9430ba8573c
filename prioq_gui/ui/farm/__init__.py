"""The Machines tab, and the sheets that start or join a farm."""
