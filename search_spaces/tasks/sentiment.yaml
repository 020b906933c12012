# A grid, tried on dev for each task and model.
sentiment:
  vector_learning_rate: [8e-3, 2e-2]
