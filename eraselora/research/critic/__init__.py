"""Training the critic from a folder of photos, with no labels."""
