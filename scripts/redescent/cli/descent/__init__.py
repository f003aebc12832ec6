"""`redescent descent`: the test for a peak on anyone's training logs."""
