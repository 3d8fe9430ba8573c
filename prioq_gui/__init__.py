"""PrioQ: a desktop job queue for artists."""

__version__ = "0.2.0"
