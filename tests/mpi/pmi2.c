/* Uses each part of libpmi2, and prints what it got from the next rank and from the first rank of its node. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) if ((call) != PMI2_SUCCESS) return fprintf(stderr, "%s failed\n", #call), 1

int main(int argc, char **argv) {
    int spawned, size, rank, application, length, found, place, places;
    char job[256], key[PMI2_MAX_KEYLEN], own[64], next[64], first[64], mapping[256], port[64], left[64], right[64];
    CHECK(PMI2_Init(&spawned, &size, &rank, &application));
    if (argc > 1 && rank == atoi(argv[1])) PMI2_Abort(1, "no luck");
    CHECK(PMI2_Job_GetId(job, sizeof job));
    CHECK(PMI2_Info_GetJobAttr("PMI_process_mapping", mapping, sizeof mapping, &found));

    sprintf(key, "card-%d", rank);
    sprintf(own, "r;%d", rank);
    CHECK(PMI2_KVS_Put(key, own));
    if (rank == 0) CHECK(PMI2_Nameserv_publish("service", NULL, "harbour"));
    CHECK(PMI2_KVS_Fence());
    sprintf(key, "card-%d", (rank + 1) % size);
    CHECK(PMI2_KVS_Get(job, PMI2_ID_NULL, key, next, sizeof next, &length));
    CHECK(PMI2_Nameserv_lookup("service", NULL, port, sizeof port));

    if (!atoi(getenv("SLURM_LOCALID"))) CHECK(PMI2_Info_PutNodeAttr("first", own));
    CHECK(PMI2_Info_GetNodeAttr("first", first, sizeof first, &found, 1));
    CHECK(PMIX_Ring(own, &place, &places, left, right, sizeof left));

    printf("%d/%d %s %s next %s first %s between %s %s\n", place, places, mapping, port, next, first, left, right);
    return PMI2_Finalize();
}
