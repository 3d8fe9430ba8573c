"""The recipe that makes movies."""
