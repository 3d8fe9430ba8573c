"""The sheets that turn a drop into jobs."""
