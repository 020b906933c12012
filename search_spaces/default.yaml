# Under a quarter of an hour on two cores. A larger machine tries more. Each file in families/ says what its parsers search.
search: optuna
trials: {parser: 4, mapper: 60}
grows: true
minutes: 12.5
combines_up_to: 100000
shared:
  thresholds: [t3]
  baselines:
    - {method: [unknown, untouched]}
    - {method: knn, neighbours: [1, 3, 10]}
    - {method: linear, l2: [0, 10, 100]}
optuna:
  mapper:
    alpha: {low: 0, high: 1, step: 0.1}
    l1: {low: 1e-4, high: 3, log: true}
    l2: {low: 1e-2, high: 1000, log: true}
    residual: [false, true]
grid:
  mapper:
    alpha: [0, 0.25, 0.5, 0.75, 1]
    l1: [0, 0.3]
    l2: [0.1, 3, 30]
    residual: [false, true]
