"""The tables of one world, and the only code that writes them."""
