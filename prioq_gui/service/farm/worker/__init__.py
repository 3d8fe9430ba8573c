"""The processes on a computer that is lent to a farm."""
