"""One module for each file format, and the pieces that they share. ``io.files`` chooses among them."""
