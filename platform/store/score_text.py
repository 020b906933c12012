"""How a model's scores are written wherever it is described: in MLflow, and in its card."""

# The heading for each set of scores that a manifest has from gold tokens.
SPLIT_NAMES = {"dev": "Dev", "test": "Test", "test_without_overlap": "Test, less the sentences that it learnt from"}


def score_with_margin(scores: dict[str, float], margins: dict[str, float], metric: str) -> str:
    """Return a text such as `81.86 ± 1.20`. A figure that is not known is left out."""
    return " ± ".join(f"{figures[metric]:.2f}" for figures in (scores, margins) if metric in figures)
