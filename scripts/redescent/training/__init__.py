"""The loop that trains a run of any task, and the job that saves and records it."""
