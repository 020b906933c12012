# `python -m benchmarks.portfolio` made this file, from 74 fits on fr_sequoia, th_tud.
lineups:
- words: 3000
  seconds_per_thousand_words: 4.0
  configs:
  - {epochs: 30}
  - {lstm: 64, word_dim: 64, arc_dim: 64, epochs: 12, dropout: 0.1, word_dropout: 0.2, learning_rate: 0.02}
- words: 3000
  seconds_per_thousand_words: 10.0
  configs:
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 40, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700}
  - {lstm: 192, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 45, dropout: 0.3, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700, layers: 3}
  - {lstm: 288, layers: 2, word_dim: 160, arc_dim: 128, label_dim: 96, ngrams: 3, dropout: 0.15069671577018204,
    word_dropout: 0.29522251225958185, spelling_dropout: 0.2778063689249778, tag_weight: 2.615490819506636, 
      learning_rate: 0.020563197482013434, weight_decay: 0.16818407639493566, batch_words: 1602, epochs: 12}
- words: 3000
  seconds_per_thousand_words: 30.0
  configs:
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 90, dropout: 0.33, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700}
  - {lstm: 256, word_dim: 128, arc_dim: 192, label_dim: 96, ngrams: 6, epochs: 60, dropout: 0.35, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 40, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700}
  - {lstm: 192, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 45, dropout: 0.3, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700}
  - {lstm: 160, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 70, dropout: 0.33, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700, layers: 3}
  - {lstm: 192, layers: 2, word_dim: 160, arc_dim: 96, label_dim: 48, ngrams: 6, dropout: 0.21200600278786375, 
      word_dropout: 0.2533855576687592, spelling_dropout: 0.3941585567768029, tag_weight: 2.033151353559751, 
      learning_rate: 0.016511658291612323, weight_decay: 0.22375456793237797, batch_words: 375, epochs: 86}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700, layers: 3}
- words: 20000
  seconds_per_thousand_words: 1.5
  configs:
  - {lstm: 64, word_dim: 64, arc_dim: 64, epochs: 12, dropout: 0.1, word_dropout: 0.2, learning_rate: 0.02}
- words: 20000
  seconds_per_thousand_words: 4.0
  configs:
  - {epochs: 30}
- words: 20000
  seconds_per_thousand_words: 10.0
  configs:
  - {lstm: 192, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 45, dropout: 0.3, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 40, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700, layers: 3}
- words: 20000
  seconds_per_thousand_words: 30.0
  configs:
  - {lstm: 256, word_dim: 128, arc_dim: 192, label_dim: 96, ngrams: 6, epochs: 60, dropout: 0.35, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 90, dropout: 0.33, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700}
  - {lstm: 192, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 45, dropout: 0.3, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700}
  - {lstm: 160, word_dim: 128, arc_dim: 160, label_dim: 80, ngrams: 6, epochs: 70, dropout: 0.33, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.016, batch_words: 700, layers: 3}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 40, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700}
  - {lstm: 128, word_dim: 128, arc_dim: 128, label_dim: 64, ngrams: 6, epochs: 45, dropout: 0.25, word_dropout: 
      0.25, spelling_dropout: 0.4, tag_weight: 0.7, learning_rate: 0.018, batch_words: 700, layers: 3}
