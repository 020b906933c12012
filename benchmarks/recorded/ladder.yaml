# Compact parsers of rising cost, for `python -m benchmarks.fits --configs`.
brief: {lstm: 64, word_dim: 64, arc_dim: 64, epochs: 12, dropout: 0.1, word_dropout: 0.2, learning_rate: 0.02}
defaults: {epochs: 30}
medium short: {lstm: 128, epochs: 26, dropout: 0.15, learning_rate: 0.015}
medium: &medium
  {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.22, word_dropout: 0.25,
   spelling_dropout: 0.4, swap_rate: 0.15, tag_weight: 0.7, learning_rate: 0.017, batch_words: 700}
broad: &broad
  {<<: *medium, lstm: 192, arc_dim: 160, label_dim: 80, epochs: 60, dropout: 0.27, swap_rate: 0.2, learning_rate: 0.016,
   weight_decay: 0.18}
medium long: {<<: *broad, lstm: 128, epochs: 100, swap_rate: 0.25, batch_words: 900}
deep long: {<<: *broad, lstm: 160, layers: 3, epochs: 80, batch_words: 900}
wide long: {<<: *broad, lstm: 256, arc_dim: 192, label_dim: 96, epochs: 75, dropout: 0.32, batch_words: 900}
