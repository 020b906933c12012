# A grid, tried on dev for each task and model. This one has a single point: the config's defaults.
sentiment: {}
