"""Cards as text, the random streams, and the shuffle."""
