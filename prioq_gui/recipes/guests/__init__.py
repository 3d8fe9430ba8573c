"""What a guest's job may read, write and run."""
