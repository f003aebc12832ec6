"""The command `redescent`."""
