"""The claims of the two documents, and whether a suite's tables bear them out."""
