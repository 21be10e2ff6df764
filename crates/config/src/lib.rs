//! Reads `slurm.conf` and `gres.conf`.
