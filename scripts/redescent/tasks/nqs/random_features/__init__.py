"""The task `random_features`: a control that is known to show double descent."""
