"""Reads multiword tokens, such as French "du" and Spanish "dámelo", as their words.

Training finds the `affixes` that turn tokens into words. `edits` lists the ways in which they can read each token of a
text, `evidence` and `expectation` describe each way, and the `splitter` picks one with the `ranker`.
"""
