"""Compiled searches over the views of a gallery."""
