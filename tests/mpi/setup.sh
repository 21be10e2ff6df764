# shellcheck shell=bash
# The cases read this. The lab's nodes share one machine, its few cores and its loopback interface.
export UCX_TLS=self,sm OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Builds ./mpich or ./openmpi.
build() { "mpicc.$1" -o "$1" "$TESTDIR/ranks.c"; }

# Runs a command, and prints only what srun says of the step's end, and the exit code.
verdict() {
  timeout 60 "$@" 2>&1 >/dev/null | grep -E '^srun: error: .*(MPI|PMI)'
  echo "exit ${PIPESTATUS[0]}"
}
