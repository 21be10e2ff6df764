/* ranks [MISHAP RANK [CODE]]: every rank hears from every other, and rank 0 prints what it learned.
   With a MISHAP, that rank does one of these instead, while the others sleep: abort, exit (no MPI_Finalize), crash. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, size, leader;
    MPI_Comm node;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    if (argc > 2) {
        /* A rank that still talks to the lost one might notice first, and abort. */
        MPI_Barrier(MPI_COMM_WORLD);
        sleep(atoi(argv[2]) == rank ? 1 : 600);
        int code = argc > 3 ? atoi(argv[3]) : 0;
        if (!strcmp(argv[1], "abort")) MPI_Abort(MPI_COMM_WORLD, code);
        if (!strcmp(argv[1], "exit")) exit(code);
        if (!strcmp(argv[1], "crash")) raise(SIGKILL);
    }

    /* The lowest rank with which MPI believes that this one shares a node. */
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(&rank, &leader, 1, MPI_INT, MPI_MIN, node);

    int *said = calloc(size, sizeof(int)), *heard = calloc(size, sizeof(int));
    for (int other = 0; other < size; other++) said[other] = leader;
    MPI_Alltoall(said, 1, MPI_INT, heard, 1, MPI_INT, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("%d ranks, led by", size);
        for (int other = 0; other < size; other++) printf(" %d", heard[other]);
        printf("\n");
    }
    return MPI_Finalize();
}
