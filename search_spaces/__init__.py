"""Search spaces and presets: YAML in, checked against the typed configs, and grids or Optuna distributions out."""
