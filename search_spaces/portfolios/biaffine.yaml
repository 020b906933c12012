# Chosen from the fits on dev that docs/reference/biaffine.md lists. The costs are with XLM-R base at 8 layers.
# A lineup that there may be too little time for ends with a frozen encoder.
lineups:
- words: 3000
  seconds_per_thousand_words: 100
  configs:
  - &frozen {tuning: frozen, pooling: ends, batch_words: 250, epochs: 20}
- words: 3000
  seconds_per_thousand_words: 400
  configs:
  - &full {tuning: full, pooling: ends, batch_words: 250, encoder_rate_factor: 2, epochs: 18}
  - {<<: *full, tuning: adapters, encoder_rate_factor: 1}
  - {<<: *full, pooling: mean, mixed_layers: 4, epochs: 30}
  - *frozen
- words: 25000
  seconds_per_thousand_words: 25
  configs:
  - {<<: *frozen, epochs: 10}
- words: 25000
  seconds_per_thousand_words: 70
  configs:
  - {<<: *full, epochs: 5}
  - {<<: *full, pooling: mean, encoder_rate_factor: 3, epochs: 5}
  - {<<: *frozen, epochs: 10}
- words: 25000
  seconds_per_thousand_words: 200
  configs:
  - {<<: *full, epochs: 12}
  - {<<: *full, pooling: mean, encoder_rate_factor: 3, epochs: 12}
  - {<<: *full, encoder_layers: null, mixed_layers: 4, epochs: 12}
  - {<<: *full, tuning: adapters, epochs: 12}
- words: 200000
  seconds_per_thousand_words: 10
  configs:
  - {<<: *frozen, batch_words: 400, epochs: 3}
- words: 200000
  seconds_per_thousand_words: 15
  configs:
  - {<<: *full, batch_words: 400, epochs: 1}
  - {<<: *frozen, batch_words: 400, epochs: 3}
- words: 200000
  seconds_per_thousand_words: 45
  configs:
  - {<<: *full, batch_words: 400, encoder_rate_factor: 1, epochs: 3}
  - {<<: *full, batch_words: 400, epochs: 3}
- words: 200000
  seconds_per_thousand_words: 100
  configs:
  - {<<: *full, batch_words: 400, encoder_rate_factor: 1, epochs: 6}
  - {<<: *full, batch_words: 400, encoder_rate_factor: 1, encoder_layers: null, mixed_layers: 4, epochs: 6}
