"""The names of a version's tags that say what its model costs to use. Reading them needs no MLflow to be loaded."""

SPEED_TAG = "words_per_second"
SIZE_TAG = "megabytes"
FRONT_TAG = "front"  # It holds the name of the sweep on whose front the version is.
