"""Tags for a collection of photos, and how far to trust them. Notebook 08 explains and uses it."""
