"""`protect`: what a counter, and a computer, can win from one bet."""
