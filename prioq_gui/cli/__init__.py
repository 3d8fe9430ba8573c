"""The prioq command."""
