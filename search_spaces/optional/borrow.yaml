# What --borrow does. The keys are the fields of `BorrowingSection`, in ../borrowing.py.
borrow:
  # With 1,400 Vietnamese sentences, a starting model gained only 0.3 LAS.
  most_sentences: 1000
  # Large UD treebanks that allow commercial use. If this machine has none that suits, the first that does is downloaded.
  lenders:
    English-EWT: CC BY-SA 4.0
    Spanish-AnCora: CC BY 4.0
    Finnish-TDT: CC BY-SA 4.0
  words: 200000
  encoder: FacebookAI/xlm-roberta-base
  # A starting model loses little by a frozen encoder, and is made in half the time. Its fine-tuning must thaw it.
  start: &start
    encoder_layers: 8
    tuning: frozen
    pooling: ends
    lstm: 96
    arc_dim: 128
    label_dim: 64
    tag_weight: 1
  # On a CPU each step of an encoder has a large fixed cost, so the batches are larger and the rates higher.
  # The encoder's rate is a factor, so that it falls with `learning_rate` when --from fine-tunes such a model again.
  tunings:
    - {tuning: adapters, learning_rate: 1.2e-3, encoder_rate_factor: 1.25, min_batch_words: 120, epochs: 6, min_steps: 150}
  further_tunings:
    - {tuning: full, learning_rate: 1e-3, encoder_rate_factor: 3, min_batch_words: 120, epochs: 16, min_steps: 0}
    - {tuning: adapters, learning_rate: 1.2e-3, encoder_rate_factor: 1.25, min_batch_words: 120, epochs: 16, min_steps: 0}
  on_gpu:
    start: {<<: *start, tuning: full, encoder_rate_factor: 2, epochs: 1, min_steps: 0}
    tunings:
      - {tuning: full, learning_rate: 6e-4, encoder_rate_factor: 2, epochs: 12, min_steps: 600}
