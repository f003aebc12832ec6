"""The task `classification`: telling the classes of events apart."""
