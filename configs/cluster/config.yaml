# The profile behind `snakemake --profile cluster`. It suits any site: what differs goes into target files.
executor: slurm
jobs: 100
scheduler: greedy
latency-wait: 60
# sacct is the default wherever it is installed, and waits for ever where accounting is off.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
