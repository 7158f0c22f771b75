"""Single operators, forward plus backward, beside PyTorch's."""
