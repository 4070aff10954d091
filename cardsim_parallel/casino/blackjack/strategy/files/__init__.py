"""Reading strategy charts and index lists as people write them."""
