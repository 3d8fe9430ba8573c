"""Jobs, stops, tasks and attempts, and what runs next. No clock, files or Qt."""
