# The keys of an entry are the fields of `SystemEntry`, in ../catalogue.py.
compact:
  cost: 3
  trials_beside_others: 1
  mappers_when_alone: false
  # It shares keys such as `dropout` with the transition parser, and `--arms dropout` means the transition parser's.
  yields_shared_keys: true
  presets:
    default: &default
      trials: 8
      trials_beside_others: 8
      optuna:
        lstm: {low: 64, high: 320, step: 32}
        layers: [1, 2, 3]
        word_dim: {low: 64, high: 192, step: 32}
        arc_dim: {low: 64, high: 256, step: 32}
        label_dim: {low: 48, high: 128, step: 16}
        ngrams: {low: 3, high: 6}
        dropout: {low: 0.1, high: 0.45}
        word_dropout: {low: 0.1, high: 0.5}
        spelling_dropout: {low: 0.1, high: 0.6}
        swap_rate: {low: 0, high: 0.4}
        tag_weight: {low: 0.3, high: 3, log: true}
        learning_rate: {low: 6e-3, high: 3e-2, log: true}
        weight_decay: {low: 0.03, high: 0.3, log: true}
        batch_words: {low: 200, high: 2000, log: true}
        epochs: {low: 3, high: 150, log: true}
      grid:
        lstm: [64, 128]
    best: {<<: *default, trials: 4, trials_beside_others: 1}
    quick:
      space: {word_dim: 48, lstm: 48, layers: 1, arc_dim: 48, label_dim: 32, epochs: 3, dropout: 0.1, learning_rate: 2e-2}
