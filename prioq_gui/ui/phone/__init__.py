"""The sheet of the phone page."""
