# Other forms of the mapper's network, on the paper's parser. Add `vectors: [a.txt, b.txt]` to compare vector files.
search: optuna
trials: {parser: 1, mapper: 48}
grows: true
options: {metric: uas}
lead: 0  # As in the paper, the best on dev wins, however little its mapper gains.
shared:
  thresholds: [t3]
  parser: {activation: cube, hidden: 200, dropout: 0.5, learning_rate: 1e-3, vector_scale: 0.3, batch_size: 1024}
  mapper:
    activation: [hardtanh, tanh, sigmoid, relu]
    layers: [0, 1, 2]
    dropout: [0, 0.2]
    residual: [false, true]
    numbers: ["", ten]
  baselines:
    - {method: [unknown, untouched, knn]}
    - {method: linear, l2: 0}
