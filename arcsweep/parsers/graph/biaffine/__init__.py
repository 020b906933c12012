"""A biaffine parser (Dozat and Manning 2017) over a pretrained encoder, fine-tuned to tag and parse together."""
