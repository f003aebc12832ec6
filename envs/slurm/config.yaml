# Snakemake's options for Slurm. Your account and partitions go into the config: docs/cluster.md.
executor: slurm
jobs: 200
# For the downloads and small steps, which stay on the submitting machine.
local-cores: 2
# Only failures count: a job that runs out of time is put back in the queue by itself.
retries: 3
keep-going: true
rerun-incomplete: true
latency-wait: 60
scheduler: greedy
slurm-requeue: true
# With the default, sacct, a site without an accounting database leaves Snakemake waiting.
slurm-status-command: squeue
# This is how the Snakefile knows of the profile. `config` would be replaced by any --config.
set-resource-scopes:
  slurm_profile: local
