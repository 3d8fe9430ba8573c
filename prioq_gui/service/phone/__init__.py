"""The phone page: its links, its web server and what it shows."""
