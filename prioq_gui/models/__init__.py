"""Qt item models over a mirror of the queue."""
