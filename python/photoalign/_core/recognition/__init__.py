"""The compiled cascade that identifies one object."""
