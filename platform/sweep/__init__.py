"""The sweep: experiments yield jobs, the engine runs them, and the best on dev are tested and registered."""
