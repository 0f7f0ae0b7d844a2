"""The network for high-dimensional states, whose weights are shared over space."""
