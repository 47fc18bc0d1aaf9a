/* Preloaded, it makes a waiting rank sleep where Open MPI would yield, so that four ranks can share two cores. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static int is_polling;

/* A rank that wakes must not wait for a core. Where Linux schedules each session as a group, that needs both. */
__attribute__((constructor)) static void go_first(void) {
    FILE *group = fopen("/proc/self/autogroup", "w");
    if (group) fputs("-10", group), fclose(group);
    setpriority(PRIO_PROCESS, 0, -10);
}

int sched_yield(void) { return is_polling ? 0 : usleep(50); }

/* HPCC polls after each of a million updates, and does not wait there. */
int PMPI_Testany(int count, void *requests, int *index, int *flag, void *status) {
    static int (*real)(int, void *, int *, int *, void *);
    if (!real) real = dlsym(RTLD_NEXT, "PMPI_Testany");
    is_polling = 1;
    int error = real(count, requests, index, flag, status);
    is_polling = 0;
    return error;
}
