"""The figures: one style, shared elements, and a short function for each."""
