"""Runs a graph parser's BiLSTM and scoring layers without torch, with their matrices in 16-bit integers."""
