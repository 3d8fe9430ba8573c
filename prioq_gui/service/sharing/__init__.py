"""Sharing the queue with guests: invitations, roles, and their paths."""
