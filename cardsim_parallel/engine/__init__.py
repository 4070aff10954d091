"""The engine: it plays any `Simulation` on a pool, into a results folder. It knows no cards."""
