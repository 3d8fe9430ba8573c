"""From a dropped file and a request to a job's stops and outputs."""
