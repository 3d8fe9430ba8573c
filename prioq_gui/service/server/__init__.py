"""Connections from clients, and the table of the requests that they can make."""
