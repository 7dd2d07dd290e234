"""Arrays in, arrays out: the numerics, which know nothing of containers or files."""
