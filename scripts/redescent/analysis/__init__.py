"""From the records of runs to tables, curves, verdicts, claims and the report."""
