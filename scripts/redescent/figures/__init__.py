"""The figures: one for each study, and those of the two documents."""
