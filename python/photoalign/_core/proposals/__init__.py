"""Compiled searches for the candidate poses of an object."""
