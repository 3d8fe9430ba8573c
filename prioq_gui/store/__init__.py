"""What is kept on disk: job files, the history and the settings."""
