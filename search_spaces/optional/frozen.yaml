# For a small corpus on a CPU, where a large encoder that is only read beats a small one that is fine-tuned.
# These keys lie under those of the section `biaffine`, unless that has a key for the encoder.
biaffine:
  encoder_layers: 8
  encoder_learning_rate: 0
  pooling: ends
  lstm: 96
  arc_dim: 128
  label_dim: 64
  tag_weight: 1
