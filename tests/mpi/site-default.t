The site's kind gives way to the variable, and that to the option.

  $ offered() { srun -n1 "$@" sh -c 'echo ${PMI_FD:+pmi2} ${PMIX_RANK:+pmix} .'; }
  $ offered; SLURM_MPI_TYPE=none offered; SLURM_MPI_TYPE=none offered --mpi=pmix
  pmi2 .
  .
  pmix .

The site may leave Hydra to choose its own launcher.

  $ salloc -Q env | grep -E '^(HYDRA|I_MPI|OMPI_MCA_plm)'
  OMPI_MCA_plm_slurm_args=--external-launcher
