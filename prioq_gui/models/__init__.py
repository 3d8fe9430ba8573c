"""The window's copy of the queue, its Qt item models, and the requests that it sends."""
