"""Sentiment analysis over dependency trees: a downstream measure of what better parses are worth."""
