"""The process in which a recipe inspects a file or does a task."""
