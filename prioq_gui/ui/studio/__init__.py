"""The sheets of someone who runs the queue for a team."""
