"""The sheets that share this queue, or connect to another."""
