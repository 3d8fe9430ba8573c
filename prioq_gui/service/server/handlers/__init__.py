"""The functions that answer requests. `server/requests.py` says which answers which."""
