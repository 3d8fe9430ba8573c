"""Small parts that every layer shares: errors, limits, and reading what people type."""
