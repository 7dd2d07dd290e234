"""The size of the subsample behind statistics that do not merge across blocks."""

# A method names the least of these sizes, in values, that serves it.
#: For what is drawn, or fitted in many rounds: 8 MB of float64.
SMALL = 2**20
#: For spectra, limits and other fits of a few passes: 32 MB.
MEDIUM = 2**22
#: For rare events. No subsample is larger: 64 MB.
LARGE = 2**23


def subsample_rows(width: int, size: int = LARGE, least_rows: int = 0) -> int:
    """Return the rows that hold ``size`` values, raised to ``least_rows`` as far as ``LARGE`` allows."""
    width = max(width, 1)
    return max(size // width, min(least_rows, LARGE // width), 2)
