"""The task `regression`: predicting a number from an event, or from the tracks of a jet."""
