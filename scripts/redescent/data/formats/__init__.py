"""The formats of users' files. Each has a module here, and is listed in registry.py."""
