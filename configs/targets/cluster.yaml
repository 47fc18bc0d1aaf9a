description: The default partition of this machine's Slurm
host:
  scheduler: slurm
