"""Clips for the viewer, notes and verdicts, flags, and cuts."""
