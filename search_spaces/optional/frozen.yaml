# For a small corpus on a CPU, where a large encoder that is only read beats a small one that is fine-tuned. In English
# the two tie, and the small one is kept. These keys lie under those of the section `biaffine`.
biaffine:
  encoder: [FacebookAI/xlm-roberta-base]
  encoder_layers: 8
  encoder_learning_rate: 0
  pooling: ends
  lstm: 96
  arc_dim: 128
  label_dim: 64
  tag_weight: 1
