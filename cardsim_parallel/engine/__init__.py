"""The engine: it plays any job of simulations on a pool of workers, into a store."""
