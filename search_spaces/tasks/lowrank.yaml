# The five systems for tiny corpora. Each gets as many Optuna trials as the others, and a grid of as many points.
mst:
  decoder: [eisner, chu-liu-edmonds]
  max_step: {low: 5e-4, high: 8e-3, log: true, points: 3}
mst-labelled:
  decoder: [eisner, chu-liu-edmonds]
  max_step: {low: 5e-4, high: 8e-3, log: true, points: 3}
no-matrix:
  decoder: [eisner, chu-liu-edmonds]
  feature_budget: {low: 0.7, high: 1.43, log: true, points: 3}
lowrank:
  decoder: [eisner, chu-liu-edmonds]
  matrix_budget: {low: 0.5, high: 2, log: true, points: 3}
lowrank-vectors:
  decoder: [eisner, chu-liu-edmonds]
  matrix_budget: {low: 0.5, high: 2, log: true, points: 3}
  vector_scale: 2
