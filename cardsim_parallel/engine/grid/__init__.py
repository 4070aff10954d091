"""One resumable grid of runs, behind both studies and sweeps."""
