# Minutes on two cores. A larger machine tries more.
search: optuna
trials: {parser: 4, mapper: 60, lowrank: 6, lowrank_beside_large: 2}
grows: true
shared:
  thresholds: [t3]
  baselines:
    - {method: [unknown, untouched]}
    - {method: knn, neighbours: [1, 3, 10]}
    - {method: linear, l2: [0, 10, 100]}
optuna:
  parser:
    activation: [cube, relu]
    hidden: [200, 300]
    batch_size: [512, 1024]
    dropout: {low: 0.2, high: 0.5}
    learning_rate: {low: 1e-3, high: 3e-3, log: true}
    vector_scale: {low: 0.2, high: 0.6, log: true}
    word_dropout: {low: 0.25, high: 4, log: true}
  mapper:
    alpha: {low: 0, high: 1, step: 0.1}
    l1: {low: 1e-4, high: 3, log: true}
    l2: {low: 1e-2, high: 1000, log: true}
    residual: [false, true]
grid:
  parser:
    activation: [cube, relu]
  mapper:
    alpha: [0, 0.25, 0.5, 0.75, 1]
    l1: [0, 0.3]
    l2: [0.1, 3, 30]
    residual: [false, true]
