# The five systems for tiny corpora, which `--task lowrank` trains. Each gets as many Optuna trials as the others, and
# a grid of as many points. The keys of an entry are the fields of `SystemEntry`, in ../catalogue.py.
mst:
  <<: &for-tiny-corpora
    cost: 1
    pauses: false
    most_sentences: 2000
    sentences_in_task_all: 500
    trials: 1
    trials_on_subset: 1
    presets:
      default: {trials: 6, trials_on_subset: 2}
      paper: {trials: 6}
  title: MST parser
  joins_task: lowrank
  is_baseline: true
  fixed: {labelled: false}
  space: &mst-space
    decoder: [eisner, chu-liu-edmonds]
    max_step: {low: 1e-3, high: 8e-3, log: true, points: 4}

mst-labelled:
  <<: *for-tiny-corpora
  title: labelled MST parser
  family: mst
  joins_task: lowrank
  is_baseline: true
  rivals: [mst]
  fixed: {labelled: true}
  space: *mst-space

no-matrix:
  <<: *for-tiny-corpora
  title: low-rank parser without its matrix
  family: lowrank
  joins_task: lowrank
  is_baseline: true
  fixed: {matrix_budget: 0}
  space:
    decoder: [eisner, chu-liu-edmonds]
    feature_budget: {low: 0.65, high: 1.3, log: true, points: 4}

lowrank:
  <<: *for-tiny-corpora
  title: low-rank parser
  role: for_tiny_corpora
  rivals: [mst, no-matrix]
  space: &lowrank-space
    decoder: [eisner, chu-liu-edmonds]
    feature_budget: {low: 0.65, high: 1, log: true, points: 2}
    matrix_budget: {low: 1, high: 2.5, log: true, points: 2}

lowrank-vectors:
  <<: *for-tiny-corpora
  title: low-rank parser with vectors
  family: lowrank
  joins_task: lowrank
  needs_vectors: true
  rivals: [lowrank]
  space:
    <<: *lowrank-space
    vector_scale: 2
