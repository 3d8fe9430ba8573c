"""Decoding for the viewer, the flags and cuts. None of it runs in the queue or the window."""
