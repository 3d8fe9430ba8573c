"""What clients and the queue process both know: requests, views of jobs, and shot lists."""
