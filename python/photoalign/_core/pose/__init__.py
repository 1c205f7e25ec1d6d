"""What is reported of a located object: its pose and its visible fraction."""
