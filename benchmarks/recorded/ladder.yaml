# Compact parsers of rising cost, for `python -m benchmarks.fits --configs`.
brief: {lstm: 64, word_dim: 64, arc_dim: 64, epochs: 12, dropout: 0.1, word_dropout: 0.2, learning_rate: 0.02}
defaults: {epochs: 30}
medium: &medium
  {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 40, dropout: 0.25, word_dropout: 0.25,
   spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700}
deep long: {<<: *medium, lstm: 160, layers: 3, arc_dim: 160, label_dim: 80, epochs: 70, dropout: 0.33, learning_rate: 0.016}
medium long: {<<: *medium, epochs: 90, dropout: 0.33, learning_rate: 0.016}
wide long: {<<: *medium, lstm: 256, arc_dim: 192, label_dim: 96, epochs: 60, dropout: 0.35, learning_rate: 0.016}
broad: {<<: *medium, lstm: 192, arc_dim: 160, label_dim: 80, epochs: 45, dropout: 0.3, learning_rate: 0.016}
medium deep: {<<: *medium, layers: 3, epochs: 45}
