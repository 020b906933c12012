# The keys of an entry are the fields of `SystemEntry`, in ../catalogue.py.
transition:
  section: parser
  role: reference
  cost: 2
  needs_a_whole_tree: true
  presets:
    default:
      optuna:
        <<: &beyond-the-paper
          projection: 48
          fixed_vectors: true
          spelling: true
          word_slots: near
          beam: 2
          hidden: 192
          input_dropout: 0.1
          restyle_rate: 0.1
          epochs: 9
        dropout: {low: 0.15, high: 0.3}
        learning_rate: {low: 2e-3, high: 3e-3, log: true}
        vector_learning_rate: {low: 0.2, high: 1, log: true}
        word_dropout: {low: 1, high: 4, log: true}
      grid:
        <<: *beyond-the-paper
        dropout: 0.2
        word_dropout: [1, 4]
    quick:
      space:
        epochs: 2
        hidden: 200
        batch_size: 1024
        learning_rate: {low: 2e-3, high: 4e-3, log: true, points: 2}
