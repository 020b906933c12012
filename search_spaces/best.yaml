# The default preset and parsers with an encoder. The best of those then teaches the fast ones, if there is raw text.
extends: default
teaches: true
minutes: null
# With little data, one of those starts from a model of large open treebanks. See optional/borrow.yaml.
options: {borrow: auto}
