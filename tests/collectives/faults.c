/* Preloaded into real Open MPI ranks, to give them what this machine lacks: several nodes, a slow link, a broken
 * reduction, a hang, the log lines of a SHARP stack, and a clock on which every call takes a known time. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;
static double now;

static int is(const char *name, const char *value) {
    return getenv(name) && strstr(getenv(name), value);
}

__attribute__((constructor)) static void start(void) {
    char name[16];
    rank = atoi(getenv("OMPI_COMM_WORLD_RANK"));
    snprintf(name, sizeof name, "n%d", rank + 1);
    if (is("FAULT", "nodes")) setenv("SLURMD_NODENAME", name, 1);
}

double MPI_Wtime(void) {
    return is("FAULT", "clock") ? now : PMPI_Wtime();
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    now += is("FAULT", "slow") && rank == 2 ? 20e-6 : 2e-6;
    return PMPI_Send(data, count, type, peer, tag, comm);
}

int MPI_Isend(const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request) {
    now += 1e-6;
    return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status *status) {
    MPI_Group own, world;
    int other;
    PMPI_Comm_group(comm, &own);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(own, 1, &peer, world, &other);
    now += is("FAULT", "slow") && other == 2 ? 20e-6 : 2e-6;
    return PMPI_Recv(data, count, type, peer, tag, comm, status);
}

int MPI_Allreduce(const void *data, void *result, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    int on_switch = is("OMPI_UCC_CL_BASIC_TLS", "sharp") && count <= 64;
    if (is("FAULT", "ucc") && getenv("UCC_COLL_TRACE"))
        fprintf(stderr, "ucc_coll.c:255 UCC_COLL INFO coll_init: Allreduce sum: src={0x1, %d, float32, Host}, "
                "dst={0x2, %d, float32, Host}; CL_BASIC {%s}, team_id 1\n", count, count, on_switch ? "TL_SHARP" : "TL_UCP");
    if (is("FAULT", "hang") && count > 2) {
        printf("hanging %d\n", getpid());
        fflush(stdout);
        for (;;) pause();
    }
    now += (on_switch ? 1e-6 : 3e-6) * (rank + 1);
    int code = PMPI_Allreduce(data, result, count, type, op, comm);
    if (is("FAULT", "wrong") && rank == 1 && count > 2) ((float *)result)[2] += 1;
    /* Only the sums of arbitrary floats drift, and the same way on all ranks of one launch. */
    if (is("FAULT", "drift") && *(float *)data != (int)*(float *)data) *(float *)result += getppid();
    return code;
}
