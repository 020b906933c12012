"""What people look at: the parse page."""
