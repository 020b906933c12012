# When does mapping pay? The paper's parser, with three possible causes crossed, and three seeds.
search: grid
trials: {parser: 4, mapper: 6}
options:
  metric: uas
  task: transition
  arms: [parser.word_dropout, tagger.vectors, parser.vector_learning_rate]
  repeats: 2
shared:
  # At t1 every training word has a vector of its own, so only word dropout trains the unknown vector.
  thresholds: [t1]
  tagger: [{vectors: true}, {vectors: false}]
  parser:
    activation: cube
    hidden: 200
    dropout: 0.5
    learning_rate: 1e-3
    vector_scale: 0.3
    batch_size: 1024
    word_dropout: [0.25, 0]
    vector_learning_rate: [0.2, 5]
  mapper:
    alpha: [0, 0.5, 1]
    l2: [0.1, 10]
  baselines: []
