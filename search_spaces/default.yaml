# Minutes on two cores. A larger machine tries more.
search: optuna
trials: {parser: 4, mapper: 60, lowrank: 6, lowrank_beside_large: 2, compact: 1}
grows: true
shared:
  thresholds: [t3]
  baselines:
    - {method: [unknown, untouched]}
    - {method: knn, neighbours: [1, 3, 10]}
    - {method: linear, l2: [0, 10, 100]}
optuna:
  parser:
    <<: &beyond-the-paper
      projection: 48
      fixed_vectors: true
      spelling: true
      word_slots: near
      beam: 2
      hidden: 192
      input_dropout: 0.1
      epochs: 9
    dropout: {low: 0.15, high: 0.3}
    learning_rate: {low: 2e-3, high: 3e-3, log: true}
    vector_learning_rate: {low: 0.2, high: 1, log: true}
    word_dropout: {low: 1, high: 4, log: true}
  mapper:
    alpha: {low: 0, high: 1, step: 0.1}
    l1: {low: 1e-4, high: 3, log: true}
    l2: {low: 1e-2, high: 1000, log: true}
    residual: [false, true]
  compact:
    lstm: [64, 96, 128, 192]
    layers: [1, 2, 3]
    dropout: {low: 0.1, high: 0.35}
    word_dropout: {low: 0.15, high: 0.5}
    learning_rate: {low: 8e-3, high: 1.6e-2, log: true}
grid:
  parser:
    <<: *beyond-the-paper
    dropout: 0.2
    word_dropout: [1, 4]
  mapper:
    alpha: [0, 0.25, 0.5, 0.75, 1]
    l1: [0, 0.3]
    l2: [0.1, 3, 30]
    residual: [false, true]
  compact:
    lstm: [64, 128]
