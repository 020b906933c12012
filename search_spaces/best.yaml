# The default preset and biaffine parsers. The best of those then teaches new transition parsers, if there is raw text.
extends: default
teaches: true
