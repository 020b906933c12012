fit_mapper = None
