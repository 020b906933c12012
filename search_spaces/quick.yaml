# A first look: a small tagger, one short parser of each kind, and a few mappers.
# Each file in families/ says what its parsers search.
search: optuna
trials: {parser: 1, mapper: 8, with_encoder: 1}
makes_vectors: false  # That may need a large download.
shared:
  thresholds: [t3]
  tagger: {hidden: 128, epochs: 2, learning_rate: 8e-3}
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
