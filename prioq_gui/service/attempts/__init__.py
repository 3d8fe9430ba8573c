"""Running attempts as processes that outlive the queue process."""
