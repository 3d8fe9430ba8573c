"""Reading and writing pictures and movies, for any recipe."""
