"""Widgets that several pages and sheets share."""
