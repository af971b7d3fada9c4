"""Fast stores of a partition's statistics. A model chooses those that it needs, and the kernels drive them."""
