"""From requests to saved jobs: validate, inspect, plan and save."""
