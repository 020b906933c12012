"""What becomes of finished trials: the choice on dev, the one test, the verdicts, and their record in MLflow."""
