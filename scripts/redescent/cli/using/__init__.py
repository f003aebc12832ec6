"""`redescent predict` and `redescent export`: using the best network of a study."""
