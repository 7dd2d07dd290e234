"""One module for each file format, and the pieces that they share. ``catalogue`` lists them."""
