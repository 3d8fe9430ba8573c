"""Settings, working hours, lanes, the first-run card and About."""
