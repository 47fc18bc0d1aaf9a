/* Every kind of call, on 3 ranks, with traffic that is known. With an argument, it makes that file halfway, and hangs. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static char out[1 << 20], in[1 << 20], attached[1 << 16];

int main(int argc, char **argv) {
    int me, ranks, flag = 0, index, counts[3] = {1, 2, 3}, places[3] = {0, 1, 3}, mine[3], zeros[3] = {0, 3, 6};
    MPI_Comm world = MPI_COMM_WORLD, backwards, twin, ring;
    MPI_Request pair[2];
    MPI_Message message;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &me), MPI_Comm_size(world, &ranks);
    int next = (me + 1) % ranks, last = (me + ranks - 1) % ranks;

    /* Each rank sends to the next: 100,000 + 2 x 80 + 1,000 + 3 x 24 + 7 + 9 bytes, in 9 messages. */
    MPI_Irecv(in, sizeof in, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &pair[0]);
    MPI_Barrier(world);
    MPI_Ssend(out, 100000, MPI_BYTE, next, 5, world);
    MPI_Wait(&pair[0], MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 10, MPI_DOUBLE, next, 1, in, 99, MPI_DOUBLE, last, 1, world, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in, 10, MPI_DOUBLE, next, 1, last, 1, world, MPI_STATUS_IGNORE);
    MPI_Send(out, 77, MPI_BYTE, MPI_PROC_NULL, 0, world);
    if (argc > 1) puts("hanging"), fflush(stdout), MPI_Barrier(world), fclose(fopen(argv[1], "w")), sleep(600);

    MPI_Irecv(in, 1000, MPI_BYTE, last, 2, world, &pair[0]);
    for (int i = 0; i < 50; i++) MPI_Test(&pair[0], &flag, MPI_STATUS_IGNORE);
    MPI_Barrier(world);
    MPI_Isend(out, 1000, MPI_BYTE, next, 2, world, &pair[1]);
    MPI_Waitany(2, pair, &index, MPI_STATUS_IGNORE), MPI_Waitany(2, pair, &index, MPI_STATUS_IGNORE);

    MPI_Recv_init(in, 6, MPI_INT, MPI_ANY_SOURCE, 3, world, &pair[0]);
    MPI_Send_init(out, 6, MPI_INT, next, 3, world, &pair[1]);
    for (int i = 0; i < 3; i++) MPI_Startall(2, pair), MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    MPI_Request_free(&pair[0]), MPI_Request_free(&pair[1]);

    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Bsend(out, 7, MPI_BYTE, next, 4, world), MPI_Bsend(out, 9, MPI_BYTE, next, 6, world);
    MPI_Probe(last, 4, world, MPI_STATUS_IGNORE), MPI_Recv(in, 7, MPI_BYTE, last, 4, world, MPI_STATUS_IGNORE);
    MPI_Mprobe(last, 6, world, &message, MPI_STATUS_IGNORE), MPI_Mrecv(in, 9, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 1, MPI_BYTE, last, 99, world, &pair[0]), MPI_Cancel(&pair[0]), MPI_Wait(&pair[0], MPI_STATUS_IGNORE);

    /* Rank 2 sends 13 bytes to rank 1, as ranks 0 and 1 of a reversed communicator. */
    MPI_Comm_split(world, 0, -me, &backwards), MPI_Comm_dup(backwards, &twin);
    if (me == 2) MPI_Send(out, 13, MPI_BYTE, 1, 0, twin);
    if (me == 1) MPI_Recv(in, 13, MPI_BYTE, 0, 0, twin, MPI_STATUS_IGNORE);

    for (int i = 0; i < 3; i++) mine[i] = counts[me];
    MPI_Bcast(in, 300, MPI_INT, 1, backwards);
    MPI_Reduce(out, in, 5, MPI_DOUBLE, MPI_SUM, 2, world);
    MPI_Allreduce(out, in, 2, MPI_DOUBLE, MPI_SUM, world), MPI_Allreduce(out, in, 3, MPI_DOUBLE, MPI_PROD, world);
    MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, world), MPI_Exscan(out, in, 1, MPI_INT, MPI_SUM, world);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, 0, world), MPI_Scatter(out, 2, MPI_INT, in, 2, MPI_INT, 1, world);
    MPI_Gatherv(out, counts[me], MPI_INT, in, counts, places, MPI_INT, 1, world);
    MPI_Scatterv(out, counts, places, MPI_INT, in, counts[me], MPI_INT, 2, world);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 4, MPI_INT, world);
    MPI_Allgatherv(out, counts[me], MPI_INT, in, counts, places, MPI_INT, world);
    MPI_Alltoall(out, 100, MPI_INT, in, 100, MPI_INT, twin);
    MPI_Alltoallv(out, counts, places, MPI_INT, in, mine, zeros, MPI_INT, world);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, world);
    MPI_Iallreduce(out, in, 8, MPI_FLOAT, MPI_MAX, world, &pair[0]), MPI_Ibarrier(twin, &pair[1]);
    MPI_Waitall(2, pair, MPI_STATUSES_IGNORE);
    MPI_Cart_create(world, 1, &ranks, (int[]){0}, 0, &ring);
    MPI_Neighbor_alltoall(out, 11, MPI_BYTE, in, 11, MPI_BYTE, ring);
    MPI_Comm_free(&twin);

    MPI_Win window;
    MPI_File file;
    void *exposed;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, world, &exposed, &window);
    MPI_Win_fence(0, window), MPI_Put(out, 8, MPI_BYTE, next, 0, 8, MPI_BYTE, window), MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_File_open(world, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, me, out, 1, MPI_BYTE, MPI_STATUS_IGNORE), MPI_File_close(&file);
    return MPI_Finalize();
}
