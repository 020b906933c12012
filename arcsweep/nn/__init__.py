"""What the neural models share: the training loop, batching, optimisers, encoders and compiled layers."""
