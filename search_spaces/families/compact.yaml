# The keys of an entry are the fields of `SystemEntry`, in ../catalogue.py.
compact:
  cost: 3
  trials_beside_others: 1
  mappers_when_alone: false
  # It shares keys such as `dropout` with the transition parser, and `--arms dropout` means the transition parser's.
  yields_shared_keys: true
  presets:
    default:
      optuna:
        lstm: [64, 96, 128, 192]
        layers: [1, 2, 3]
        dropout: {low: 0.1, high: 0.35}
        word_dropout: {low: 0.15, high: 0.5}
        learning_rate: {low: 8e-3, high: 1.6e-2, log: true}
      grid:
        lstm: [64, 128]
    quick:
      space: {word_dim: 48, lstm: 48, layers: 1, arc_dim: 48, label_dim: 32, epochs: 3, dropout: 0.1, learning_rate: 2e-2}
