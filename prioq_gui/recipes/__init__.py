"""How each kind of work is recognised, planned, run and checked."""
