# `python -m benchmarks.portfolio` made this file, from 90 fits on fr_sequoia, th_tud.
lineups:
- words: 3000
  seconds_per_thousand_words: 4.0
  configs:
  - {lstm: 64, word_dim: 64, arc_dim: 64, epochs: 12, dropout: 0.1, word_dropout: 0.2, learning_rate: 0.02}
  - {epochs: 30, swap_rate: 0.0}
  - {lstm: 64, word_dim: 64, arc_dim: 64, epochs: 12, dropout: 0.1, word_dropout: 0.2, learning_rate: 0.02, 
      swap_rate: 0.0}
- words: 3000
  seconds_per_thousand_words: 10.0
  configs:
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.22, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.15, tag_weight: 0.7, learning_rate: 0.017, batch_words: 700}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 40, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700, swap_rate: 0.0}
- words: 3000
  seconds_per_thousand_words: 30.0
  configs:
  - {lstm: 128, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 100, dropout: 0.27, 
      word_dropout: 0.25, spelling_dropout: 0.4, swap_rate: 0.25, tag_weight: 0.7, learning_rate: 0.016, 
      batch_words: 900, weight_decay: 0.18}
  - {lstm: 256, word_dim: 128, arc_dim: 192, label_dim: 96, ngrams: 6, epochs: 75, dropout: 0.32, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.2, tag_weight: 0.7, learning_rate: 0.016, batch_words: 900, 
      weight_decay: 0.18}
  - {lstm: 192, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 60, dropout: 0.27, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.2, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700, 
      weight_decay: 0.18}
  - {lstm: 160, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 80, dropout: 0.27, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.2, tag_weight: 0.7, learning_rate: 0.016, batch_words: 900, 
      weight_decay: 0.18, layers: 3}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.22, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.15, tag_weight: 0.7, learning_rate: 0.017, batch_words: 700}
- words: 20000
  seconds_per_thousand_words: 1.5
  configs:
  - {lstm: 64, word_dim: 64, arc_dim: 64, epochs: 12, dropout: 0.1, word_dropout: 0.2, learning_rate: 0.02}
- words: 20000
  seconds_per_thousand_words: 4.0
  configs:
  - {lstm: 128, epochs: 26, dropout: 0.15, learning_rate: 0.015}
  - {epochs: 30}
- words: 20000
  seconds_per_thousand_words: 10.0
  configs:
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.22, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.15, tag_weight: 0.7, learning_rate: 0.017, batch_words: 700}
  - {lstm: 128, epochs: 26, dropout: 0.15, learning_rate: 0.015}
  - {epochs: 30}
- words: 20000
  seconds_per_thousand_words: 30.0
  configs:
  - {lstm: 160, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 80, dropout: 0.27, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.2, tag_weight: 0.7, learning_rate: 0.016, batch_words: 900, 
      weight_decay: 0.18, layers: 3}
  - {lstm: 256, word_dim: 128, arc_dim: 192, label_dim: 96, ngrams: 6, epochs: 75, dropout: 0.32, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.2, tag_weight: 0.7, learning_rate: 0.016, batch_words: 900, 
      weight_decay: 0.18}
  - {lstm: 128, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 100, dropout: 0.27, 
      word_dropout: 0.25, spelling_dropout: 0.4, swap_rate: 0.25, tag_weight: 0.7, learning_rate: 0.016, 
      batch_words: 900, weight_decay: 0.18}
  - {lstm: 192, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 60, dropout: 0.27, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.2, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700, 
      weight_decay: 0.18}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.22, word_dropout: 
      0.25, spelling_dropout: 0.4, swap_rate: 0.15, tag_weight: 0.7, learning_rate: 0.017, batch_words: 700}
