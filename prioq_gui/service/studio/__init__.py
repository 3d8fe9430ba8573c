"""Running a queue for a team: its order, its owners and its machine time."""
