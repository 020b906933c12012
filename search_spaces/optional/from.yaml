# How far to move from the model of --from, as multiples of its family's default learning rate.
from: [0.03, 0.1, 0.3]
