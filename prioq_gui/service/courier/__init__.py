"""The guest's side of files that travel: sending them to a host, and fetching the results."""
