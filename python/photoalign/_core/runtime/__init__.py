"""Compiled threads, memory, cancellation and random numbers."""
