"""What can be trained. Each task is declared in its folder's task.py, and listed in registry.py."""
