"""Results that merge exactly, and the estimates drawn from them."""
