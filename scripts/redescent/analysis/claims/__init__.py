"""What the two documents say of their results, and what a suite's tables say to that."""
