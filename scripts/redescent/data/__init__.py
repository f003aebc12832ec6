"""Readers of users' files, the shards that they become, and the samples drawn from those."""
