//! The Slurm commands, a module each.
