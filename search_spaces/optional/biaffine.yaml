# With no `encoder`, a sweep picks one by whether it has a GPU. The encoder's learning rate follows `learning_rate`.
biaffine:
  learning_rate: {low: 2e-3, high: 3e-3, log: true, points: 2}
  dropout: {low: 0.1, high: 0.3, step: 0.1}
