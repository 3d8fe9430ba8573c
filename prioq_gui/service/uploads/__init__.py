"""The host's side of files that travel: what guests have sent, and the results that go back."""
