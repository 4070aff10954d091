"""Users' own code: loading it from a file, looking inside it, and telling when it has changed."""
