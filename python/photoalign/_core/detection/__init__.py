"""The compiled search for every object in an image."""
