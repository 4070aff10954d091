"""What any part may need: array types, pausing the garbage collector, and leases on folders."""
