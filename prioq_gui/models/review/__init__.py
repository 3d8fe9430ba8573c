"""What the viewer shows, and how it plays."""
