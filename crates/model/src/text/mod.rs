//! Slurm's spellings of times, sizes, signals and counted resources.
