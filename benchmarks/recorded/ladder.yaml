# Compact parsers of rising cost, for `python -m benchmarks.fits --configs`.
defaults: {epochs: 30}
brief: {lstm: 64, word_dim: 64, arc_dim: 64, label_dim: 48, epochs: 12, dropout: 0.1, word_dropout: 0.2, learning_rate: 0.02}
medium: &medium
  {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 40, dropout: 0.25, word_dropout: 0.25,
   spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700}
medium deep: {<<: *medium, layers: 3, epochs: 45}
broad: &broad {<<: *medium, lstm: 192, arc_dim: 160, label_dim: 80, epochs: 30, learning_rate: 0.02, batch_words: 500}
wide: &wide {<<: *broad, lstm: 256, arc_dim: 192, label_dim: 96, word_dropout: 0.21, spelling_dropout: 0.42, tag_weight: 0.68}
broad long: {<<: *broad, epochs: 75, dropout: 0.35, batch_words: 700}
deep long: {<<: *broad, lstm: 160, layers: 3, epochs: 60, dropout: 0.3, batch_words: 700}
wide long: {<<: *wide, epochs: 60, dropout: 0.33}
