"""What the queue does for the desktop: notifications, staying awake and shutting down."""
