"""The protocol, and a client for scripts."""
