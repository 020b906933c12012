# The default preset and parsers with an encoder. The best of those then teaches the fast ones, if there is raw text.
extends: default
teaches: true
minutes: null
