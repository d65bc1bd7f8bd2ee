"""What the rest of the library uses to check its input, show its results and save them."""
