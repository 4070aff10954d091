"""Users' own code: loading it, isolating its iterations, and telling when it has changed."""
