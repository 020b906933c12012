# Chen and Manning's network, and the mapper paper's grid of 11 x 10 x 10 points at its best thresholds.
search: grid
trials: {parser: 1, mapper: 200}
options: {metric: uas}
lead: 0  # As in the paper, the best on dev wins, however little its mapper gains.
shared:
  thresholds: [t3]
  parser:
    activation: cube
    hidden: 200
    dropout: 0.5
    learning_rate: 1e-3
    vector_scale: 0.3
    batch_size: 1024
    epochs: 6
    # This setting is ours. Mapping pays as in the paper only if training moves the word vectors far.
    vector_learning_rate: 5
  mapper:
    hidden: 400
    activation: hardtanh
    alpha: {low: 0, high: 1, step: 0.1}
    l1: [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 0]
    l2: [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 0]
  baselines:
    - {method: [unknown, untouched, knn]}
    - {method: linear, l2: 0}
