# The mapper paper's four settings of the thresholds: three parsers, and a small grid of mappers at each setting.
search: grid
trials: {parser: 1, mapper: 12}
options: {metric: uas}
lead: 0  # As in the paper, the best on dev wins, however little its mapper gains.
shared:
  thresholds: [t1, t3, t5, tinf]
  parser: {activation: cube, hidden: 200, dropout: 0.5, learning_rate: 1e-3, vector_scale: 0.3, batch_size: 1024}
  mapper:
    alpha: [0, 0.5, 1]
    l2: [0.1, 10]
  baselines:
    - {method: [unknown, untouched, knn]}
    - {method: linear, l2: 0}
