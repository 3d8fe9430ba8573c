"""Recipes and routes that users write as TOML files."""
