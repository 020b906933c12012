"""Annotated sentences as they are held in memory, and what is known of where their annotation came from."""
