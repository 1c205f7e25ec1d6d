"""The compiled form of an enrolled view, and what other objects hide of it."""
