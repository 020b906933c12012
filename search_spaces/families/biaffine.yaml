# The keys of an entry are the fields of `SystemEntry`, in ../catalogue.py.
biaffine:
  role: teacher
  cost: 4
  only_on_request: true
  # With no `encoder`, a sweep picks one by whether it has a GPU. The encoder's learning rate follows `learning_rate`.
  space:
    learning_rate: {low: 2e-3, high: 3e-3, log: true, points: 2}
    dropout: {low: 0.1, high: 0.3, step: 0.1}
  # For a tiny corpus on a CPU, a large encoder that is only read beats a small one that is fine-tuned. In English
  # the two tie, and the small one is kept.
  frozen_encoder:
    encoder: [FacebookAI/xlm-roberta-base]
    encoder_layers: 8
    encoder_learning_rate: 0
    pooling: ends
    lstm: 96
    arc_dim: 128
    label_dim: 64
    tag_weight: 1
