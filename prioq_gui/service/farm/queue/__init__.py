"""The farm's parts inside the queue process."""
