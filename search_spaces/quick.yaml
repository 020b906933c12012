# A first look: a small tagger, one short parser of each kind, and a few mappers.
search: optuna
trials: {parser: 1, mapper: 8, lowrank: 1, lowrank_beside_large: 1, biaffine: 1}
shared:
  thresholds: [t3]
  tagger: {hidden: 128, epochs: 2, learning_rate: 8e-3}
  parser:
    epochs: 2
    hidden: 200
    batch_size: 1024
    learning_rate: {low: 2e-3, high: 4e-3, log: true, points: 2}
  compact: {word_dim: 48, lstm: 48, layers: 1, arc_dim: 48, label_dim: 32, epochs: 3, dropout: 0.1, learning_rate: 2e-2}
  baselines:
    - {method: [unknown, untouched, knn]}
    - {method: linear, l2: 0}
optuna:
  mapper:
    alpha: {low: 0, high: 1, step: 0.1}
    l2: {low: 1e-2, high: 100, log: true}
    residual: [false, true]
    iterations: 25
grid:
  mapper:
    alpha: [0, 0.5]
    l2: [0.1, 10]
    residual: [false, true]
    iterations: 25
