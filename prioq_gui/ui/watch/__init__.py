"""The Watch folders tab."""
