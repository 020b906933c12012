# How far to move from the model of --from, as multiples of its family's default learning rate.
from: [0.03, 0.1, 0.3]
# At the highest of those rates, the shares of the parent's weights to average into the fine-tuned ones.
parent_share: [0.25, 0.5]
