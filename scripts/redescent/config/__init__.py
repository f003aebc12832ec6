"""What a user may write in a config, and the errors for what is wrong in it."""

# By default a peak counts if it stands 10% above its valleys.
MINIMUM_EFFECT = 0.1
