# The five systems for tiny corpora. Each gets as many Optuna trials as the others, and a grid of as many points.
mst: &mst
  decoder: [eisner, chu-liu-edmonds]
  max_step: {low: 1e-3, high: 8e-3, log: true, points: 4}
mst-labelled: *mst
no-matrix:
  decoder: [eisner, chu-liu-edmonds]
  feature_budget: {low: 0.65, high: 1.3, log: true, points: 4}
lowrank: &lowrank
  decoder: [eisner, chu-liu-edmonds]
  feature_budget: {low: 0.65, high: 1, log: true, points: 2}
  matrix_budget: {low: 1, high: 2.5, log: true, points: 2}
lowrank-vectors:
  <<: *lowrank
  vector_scale: 2
