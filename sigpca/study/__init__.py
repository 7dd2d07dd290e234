"""Many recordings in one run: finding them, BIDS, resuming, and the table of what was done."""
