"""The sheet of alert addresses."""
