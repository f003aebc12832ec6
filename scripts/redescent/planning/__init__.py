"""From a config to its studies, their runs, and the jobs that are left to do."""
