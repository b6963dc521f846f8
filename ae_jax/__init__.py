"""Action elimination for reinforcement learning, on JAX."""
