"""Watch folders."""
