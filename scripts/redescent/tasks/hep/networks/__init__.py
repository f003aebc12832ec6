"""The networks. Each has `parameters`, `forward` and `backpropagate`: see learner.Network."""
