# The keys of an entry are the fields of `SystemEntry`, in ../catalogue.py.
biaffine:
  role: teacher
  cost: 4
  only_on_request: true
  # With no `encoder`, a sweep picks by the language, the time and the hardware.
  optuna:
    tuning: [full, adapters, frozen]
    encoder_layers: [null, 6, 8, 10, 16]
    mixed_layers: [1, 4]
    pooling: [first, ends, mean]
    epochs: {low: 1, high: 40, log: true}
    learning_rate: {low: 1e-3, high: 3e-3, log: true}
    encoder_rate_factor: {low: 0.5, high: 4, log: true}
    dropout: {low: 0.1, high: 0.4, step: 0.1}
    batch_words: [400, 250]
    tag_weight: 1
    min_batch_words: 120
    min_steps: 250
  grid:
    learning_rate: {low: 2e-3, high: 3e-3, log: true, points: 2}
    dropout: {low: 0.1, high: 0.3, step: 0.1}
  # Fine-tuning all of XLM-R for the default number of steps would take hours on a CPU.
  frozen_encoder:
    encoder_layers: 8
    encoder_learning_rate: 0
    pooling: ends
    lstm: 96
    arc_dim: 128
    label_dim: 64
    tag_weight: 1
