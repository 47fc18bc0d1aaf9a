/* The library that is preloaded into each rank. wrappers.py appends a wrapper for each function of this MPI.
 *
 * A rank writes its events into a mapped file, so that all of them are there even if it is killed. Peers are ranks
 * of their communicator, and communicators are numbered by each rank: trace/ranks.py joins the files.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* As in trace/format.py. */
enum { LOCAL = 1, FOREIGN, END, SEND, RECEIVE, PROBE, WAIT, PART, MEMBERS, BARRIER, BROADCAST, REDUCE, ALLREDUCE,
       GATHER, SCATTER, ALLGATHER, ALLTOALL, REDUCE_SCATTER, SCAN, EXCHANGE };
enum { SYNCHRONOUS = 1, BUFFERED = 2, INCOMING = 4, HOSTS_ONLY = 8, WILDCARD = 16, OTHER_THREAD = 32, POLL = 64 };

typedef struct {
    uint8_t op, flags;
    uint16_t call;
    int32_t peer, tag;
    uint32_t communicator;
    uint64_t bytes;
    uint32_t request, calls;
    float gap, spent;
} Event;

enum { WINDOW = 1 << 15, BUCKETS = 1 << 12, MERGED_POLLS = 4 };
/* A shorter time between two polls that find nothing is part of the waiting, not computation. */
static const double SPINNING = 2e-6;

static void *grown(void *memory, size_t bytes) {
    if (!(memory = realloc(memory, bytes ? bytes : 1))) {
        perror("postmoore's recorder");
        abort();
    }
    return memory;
}

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

/* The file */

static int file = -1, is_recording;
static Event *window;
static uint64_t written;

static void append(Event event) {
    if (written % WINDOW == 0 && is_recording) {
        size_t bytes = WINDOW * sizeof(Event);
        if (window) munmap(window, bytes);
        /* Reserved first: on a full disk, a write to the mapping would end the program. */
        window = posix_fallocate(file, written * sizeof(Event), bytes)
                     ? MAP_FAILED
                     : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, written * sizeof(Event));
        if (window == MAP_FAILED) {
            fprintf(stderr, "postmoore's recorder: no room for the trace, which ends here\n");
            is_recording = 0;
        }
    }
    if (!is_recording) return;
    /* The op goes last, so that an event is whole or absent. */
    Event *place = &window[written++ % WINDOW];
    uint8_t op = event.op;
    event.op = 0;
    *place = event;
    __atomic_store_n(&place->op, op, __ATOMIC_RELEASE);
}

/* Sets the op, peer and tag of an earlier event. */
static void amend(uint64_t number, Event to) {
    if (!is_recording) return;
    Event copy;
    int is_mapped = number / WINDOW == (written - 1) / WINDOW;
    Event *event = is_mapped ? &window[number % WINDOW] : &copy;
    if (!is_mapped && pread(file, &copy, sizeof copy, number * sizeof copy) != sizeof copy) is_recording = 0;
    event->peer = to.peer, event->tag = to.tag, event->op = to.op;
    if (!is_mapped && is_recording) is_recording = pwrite(file, &copy, sizeof copy, number * sizeof copy) == sizeof copy;
}

/* What is known of MPI's handles. One handle may stand for several requests that were complete at once. */

typedef struct Known {
    struct Known *next;
    uintptr_t handle;
    uint32_t number; /* of a communicator, or of a request while it is active */
    int is_persistent, is_cancelled, count;
    uint64_t position; /* of the event that started a request */
    Event started, *events; /* what each start of a persistent request does */
} Known;

static Known *requests[BUCKETS], *communicators[BUCKETS];

static Known **bucket(Known **table, uintptr_t handle) { return &table[handle * 0x9E3779B97F4A7C15ull >> 52]; }

static Known **find(Known **table, uintptr_t handle) {
    Known **link = bucket(table, handle);
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    return link;
}

static Known *learn(Known **table, uintptr_t handle) {
    Known *known = grown(NULL, sizeof *known), **first = bucket(table, handle);
    *known = (Known){.next = *first, .handle = handle};
    return *first = known;
}

static void forget(Known **link) {
    Known *known = *link;
    if (!known) return;
    *link = known->next;
    free(known->events);
    free(known);
}

/* Requests get small numbers, which are used again. */
static uint32_t *spare, spare_count, numbers;

static uint32_t take_number(void) {
    if (spare_count) return spare[--spare_count];
    spare = grown(spare, ++numbers * sizeof *spare);
    return numbers;
}

/* One call: enter(), the real function, returned(), its events by add(), and leave(). */

typedef struct {
    uint16_t call;
    double entered, entered_cpu, returned;
} Call;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread int is_inside; /* MPI calls itself, and so do we */
static pthread_t main_thread;
static int uses_cpu_clock, added_count, added_room, trailing_polls;
static double left, left_cpu;
static Event *added;

static int enter(Call *call, uint16_t number) {
    if (is_inside || !is_recording) return 0;
    *call = (Call){number, seconds(CLOCK_MONOTONIC), uses_cpu_clock ? seconds(CLOCK_PROCESS_CPUTIME_ID) : 0, 0};
    return is_inside = 1;
}

static void returned(Call *call) {
    call->returned = seconds(CLOCK_MONOTONIC);
    pthread_mutex_lock(&lock);
    added_count = 0;
}

static void add(Event event) {
    if (added_count == added_room) added = grown(added, (added_room = 2 * added_room + 16) * sizeof *added);
    added[added_count++] = event;
}

/* Polls that find nothing in a row make one event for each function. */
static int merges(Event *poll, double wall_gap) {
    if (!(poll->flags & POLL)) return trailing_polls = 0;
    if (trailing_polls && wall_gap < SPINNING) poll->spent += poll->gap, poll->gap = 0;
    for (int back = 1; back <= trailing_polls && back <= MERGED_POLLS && back <= (int)(written % WINDOW); back++) {
        Event *earlier = &window[written % WINDOW - back];
        /* Not without end, as a long sum of floats loses its small terms. */
        if (earlier->call == poll->call && earlier->calls < 4096) {
            earlier->calls++, earlier->gap += poll->gap, earlier->spent += poll->spent;
            return 1;
        }
    }
    trailing_polls++;
    return 0;
}

static void leave(Call *call) {
    if (!added_count) add((Event){.op = LOCAL});
    double wall_gap = call->entered - left, gap = uses_cpu_clock ? call->entered_cpu - left_cpu : wall_gap;
    for (int i = 0; i < added_count; i++) added[i].call = call->call;
    added->calls = 1, added->gap = gap > 0 ? gap : 0, added->spent = call->returned - call->entered;
    if (!pthread_equal(pthread_self(), main_thread)) added->flags |= OTHER_THREAD;
    if (is_recording && !merges(added, wall_gap))
        for (int i = 0; i < added_count; i++) append(added[i]);
    /* Our own time is no part of the program's. */
    left_cpu = uses_cpu_clock ? seconds(CLOCK_PROCESS_CPUTIME_ID) : 0;
    left = seconds(CLOCK_MONOTONIC);
    pthread_mutex_unlock(&lock);
    is_inside = 0;
}

/* Communicators */

static const uint32_t BETWEEN_GROUPS = UINT32_MAX;
static uint32_t communicator_count;

static int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static int rank_in(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

/* Writes the ranks of `like` as runs of a start, a stride and a length. */
static uint32_t define(MPI_Comm comm, MPI_Comm like) {
    if (comm == MPI_COMM_NULL) return 0;
    forget(find(communicators, (uintptr_t)comm));
    Known *known = learn(communicators, (uintptr_t)comm);
    int is_foreign, size = size_of(like), *own = grown(NULL, 2 * size * sizeof *own), *ranks = own + size;
    MPI_Group group, world;
    MPI_Comm_test_inter(like, &is_foreign);
    MPI_Comm_group(like, &group), MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < size; i++) own[i] = i;
    MPI_Group_translate_ranks(group, size, own, world, ranks);
    MPI_Group_free(&group), MPI_Group_free(&world);
    for (int i = 0; i < size; i++) is_foreign |= ranks[i] == MPI_UNDEFINED;
    known->number = is_foreign ? BETWEEN_GROUPS : communicator_count++;
    for (int first = 0, end; first < size && !is_foreign; first = end) {
        int stride = first + 1 < size ? ranks[first + 1] - ranks[first] : 1;
        for (end = first + 1; end < size && ranks[end] - ranks[end - 1] == stride;) end++;
        append((Event){MEMBERS, .peer = ranks[first], .tag = stride, .communicator = known->number, .bytes = end - first});
    }
    free(own);
    trailing_polls = 0;
    return known->number;
}

static uint32_t number_of(MPI_Comm comm) {
    Known *known = *find(communicators, (uintptr_t)comm);
    return known ? known->number : define(comm, comm);
}

static int is_replayable(MPI_Comm comm) { return number_of(comm) != BETWEEN_GROUPS; }

static void foreign(void) { add((Event){.op = FOREIGN}); }

/* Messages */

static uint64_t bytes_of(int64_t count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (count > 0) MPI_Type_size_x(type, &size);
    return count > 0 ? count * size : 0;
}

static void sends(int64_t count, MPI_Datatype type, int to, int tag, MPI_Comm comm, int flags) {
    if (to != MPI_PROC_NULL) add((Event){SEND, flags, 0, to, tag, number_of(comm), .bytes = bytes_of(count, type)});
}

/* A wildcard does nothing until its status says what it took. */
static void resolve(Event *event, int op, const MPI_Status *status) {
    if (event->flags & WILDCARD) event->op = op, event->peer = status->MPI_SOURCE, event->tag = status->MPI_TAG;
}

static void receives(int op, int from, int tag, MPI_Comm comm, const MPI_Status *status) {
    if (from == MPI_PROC_NULL) return;
    int is_wild = from == MPI_ANY_SOURCE || tag == MPI_ANY_TAG;
    Event event = {is_wild ? LOCAL : op, is_wild * WILDCARD, 0, from, tag, .communicator = number_of(comm)};
    if (status) resolve(&event, op, status);
    add(event);
}

static void finds_nothing(void) { add((Event){.op = LOCAL, .flags = POLL}); }

/* After a send and a receive: the send does not block the receive. Without a status, nothing waits for it. */
static void overlap(const MPI_Status *status) {
    if (added_count < 2) return;
    uint32_t number = added->request = take_number();
    if (status) add((Event){WAIT, .request = number});
    spare[spare_count++] = number;
}

/* Requests. A request belongs to the last event of the call that starts it. */

static void activate(Known *request) {
    request->is_cancelled = 0;
    request->number = added[added_count - 1].request = take_number();
    request->started = added[added_count - 1];
    request->position = written + added_count - 1;
}

static void starts(MPI_Request handle) {
    Known *request = learn(requests, (uintptr_t)handle);
    if (added_count) activate(request);
}

static void prepares(MPI_Request handle) {
    Known *request = learn(requests, (uintptr_t)handle);
    request->is_persistent = 1, request->count = added_count;
    request->events = memcpy(grown(NULL, added_count * sizeof *added), added, added_count * sizeof *added);
    added_count = 0;
}

static void restarts(int count, const MPI_Request *handles) {
    for (int i = 0; i < count; i++) {
        Known *request = *find(requests, (uintptr_t)handles[i]);
        if (!request || !request->count) continue;
        for (int j = 0; j < request->count; j++) add(request->events[j]);
        activate(request);
    }
}

static void settle(Known *request, const MPI_Status *status) {
    int is_cancelled = request->is_cancelled;
    if (is_cancelled && status) MPI_Test_cancelled(status, &is_cancelled);
    Event *event = &request->started;
    if (is_cancelled || (status && event->flags & WILDCARD)) {
        if (is_cancelled) event->op = LOCAL;
        else resolve(event, RECEIVE, status);
        amend(request->position, *event);
    }
    if (status && event->op == FOREIGN) foreign();
    else if (status && event->op != LOCAL) add((Event){WAIT, .request = request->number});
    spare[spare_count++] = request->number;
    request->number = 0;
}

/* Without a status, the program has freed the request. */
static void completes(MPI_Request handle, const MPI_Status *status) {
    Known **link = find(requests, (uintptr_t)handle);
    if (*link && (*link)->number) settle(*link, status);
    if (*link && !(status && (*link)->is_persistent)) forget(link);
}

/* `places` is NULL for all in order. */
static void complete_some(const MPI_Request *handles, int count, const int *places, const MPI_Status *statuses) {
    for (int i = 0; i < count; i++)
        if (!places || places[i] != MPI_UNDEFINED) completes(handles[places ? places[i] : i], &statuses[i]);
}

/* The request is complete, and its handle lives on. */
static void peeks(MPI_Request handle, const MPI_Status *status) {
    Known *request = *find(requests, (uintptr_t)handle);
    if (request && request->number) settle(request, status);
}

static void cancels(MPI_Request handle) {
    Known *request = *find(requests, (uintptr_t)handle);
    if (request) request->is_cancelled = 1;
}

/* MPI overwrites the handles that it completes, and the program may not ask for statuses. */
static __thread MPI_Request *before;
static __thread MPI_Status *own_statuses;
static __thread int room;

static void keep(int count, const MPI_Request *handles) {
    if (count >= room) {
        before = grown(before, (room = 2 * count + 1) * sizeof *before);
        own_statuses = grown(own_statuses, room * sizeof *own_statuses);
    }
    if (handles && count > 0) memcpy(before, handles, count * sizeof *before);
}

static MPI_Status *wanted(MPI_Status *status) {
    keep(0, NULL);
    return status == MPI_STATUS_IGNORE || status == MPI_STATUSES_IGNORE ? own_statuses : status;
}

/* Collectives */

static void collective(int op, uint64_t bytes, int root, MPI_Comm comm, int flags) {
    add((Event){op, flags, 0, root, 0, number_of(comm), .bytes = bytes});
}

/* Switches reduce numbers of 32 and 64 bits, with MPI's own operations except the product. */
static void reduction(int op, int64_t count, MPI_Datatype type, MPI_Op by, int root, MPI_Comm comm) {
    MPI_Op known[] = {MPI_SUM, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
    uint64_t size = bytes_of(1, type);
    int fits = (by == MPI_MINLOC || by == MPI_MAXLOC) && size >= 8;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) fits |= by == known[i] && (size == 4 || size == 8);
    collective(op, count * size, root, comm, fits ? 0 : HOSTS_ONLY);
}

/* The counts of a function with `_c` are wider. Without `counts`, all are `each`. */
typedef struct {
    const void *counts;
    size_t width;
    int64_t each;
    MPI_Datatype type;
    const MPI_Datatype *types;
} Blocks;
#define SAME(count, datatype) ((Blocks){.each = count, .type = datatype})
#define VARIED(array, datatype) ((Blocks){array, sizeof *array, .type = datatype})
#define TYPED(array, datatypes) ((Blocks){array, sizeof *array, .types = datatypes})

static uint64_t block(Blocks all, int i) {
    int64_t count = !all.counts ? all.each : all.width == 4 ? ((int32_t *)all.counts)[i] : ((int64_t *)all.counts)[i];
    return bytes_of(count, all.types ? all.types[i] : all.type);
}

static uint64_t total(Blocks blocks, MPI_Comm comm) {
    uint64_t sum = 0;
    for (int i = size_of(comm); i--;) sum += block(blocks, i);
    return sum;
}

static void part(int peer, uint64_t bytes, int flags) {
    if (bytes && peer != MPI_PROC_NULL) add((Event){PART, flags, 0, peer, .bytes = bytes});
}

static void with_others(Blocks blocks, int flags, MPI_Comm comm) {
    for (int size = size_of(comm), me = rank_in(comm), far = 1; far < size; far++)
        part((me + far) % size, block(blocks, (me + far) % size), flags);
}

static void exchange(Blocks out, Blocks in, MPI_Comm comm) {
    with_others(in, INCOMING, comm), with_others(out, 0, comm);
    collective(EXCHANGE, 0, 0, comm, 0);
}

static void with_root(Blocks of_root, Blocks of_other, int flags_of_root, int root, MPI_Comm comm) {
    if (rank_in(comm) == root) with_others(of_root, flags_of_root, comm);
    else part(root, block(of_other, 0), flags_of_root ^ INCOMING);
    collective(EXCHANGE, 0, 0, comm, 0);
}

static void with_neighbours(Blocks out, Blocks in, MPI_Comm comm) {
    int kind, sources = 0, destinations = 0, is_weighted;
    MPI_Topo_test(comm, &kind);
    if (kind == MPI_CART) MPI_Cartdim_get(comm, &sources), destinations = sources *= 2;
    else if (kind == MPI_GRAPH) MPI_Graph_neighbors_count(comm, rank_in(comm), &sources), destinations = sources;
    else MPI_Dist_graph_neighbors_count(comm, &sources, &destinations, &is_weighted);
    int *from = grown(NULL, 2 * (sources + destinations) * sizeof *from), *to = kind == MPI_DIST_GRAPH ? from + sources : from;
    int *weights = from + sources + destinations;
    if (kind == MPI_GRAPH) MPI_Graph_neighbors(comm, rank_in(comm), sources, from);
    if (kind == MPI_DIST_GRAPH) MPI_Dist_graph_neighbors(comm, sources, from, weights, destinations, to, weights + sources);
    for (int i = 0; kind == MPI_CART && i < sources; i += 2) MPI_Cart_shift(comm, i / 2, 1, &from[i], &from[i + 1]);
    for (int i = 0; i < sources; i++) part(from[i], block(in, i), INCOMING);
    for (int i = 0; i < destinations; i++) part(to[i], block(out, i), 0);
    free(from);
    collective(EXCHANGE, 0, 0, comm, 0);
}

/* The ranks of `among` agree on a number for the new communicator. */
static void creates(MPI_Comm made, MPI_Comm like, MPI_Comm among) {
    define(made, like);
    if (among != MPI_COMM_NULL && is_replayable(among)) collective(ALLREDUCE, 4, 0, among, HOSTS_ONLY);
    else foreign();
}

/* The start and the end */

static void begin(void) {
    const char *folder = getenv("POSTMOORE_TRACE"), *clock = getenv("POSTMOORE_CLOCK");
    if (!folder || file >= 0) return;
    char path[8192];
    snprintf(path, sizeof path, "%s/%d-of-%d.events", folder, rank_in(MPI_COMM_WORLD), size_of(MPI_COMM_WORLD));
    /* A second job in the same run, or one that it spawns, must not overwrite the first. */
    if ((file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0) {
        perror(path);
        snprintf(path, sizeof path, "%s/again", folder);
        close(open(path, O_WRONLY | O_CREAT, 0666));
        return;
    }
    is_recording = 1, uses_cpu_clock = clock && !strcmp(clock, "cpu"), main_thread = pthread_self();
    define(MPI_COMM_WORLD, MPI_COMM_WORLD);
    left_cpu = seconds(CLOCK_PROCESS_CPUTIME_ID), left = seconds(CLOCK_MONOTONIC);
}

static void end(uint16_t number) {
    Call call;
    if (!enter(&call, number)) return;
    returned(&call);
    add((Event){.op = END});
    leave(&call);
    if (is_recording) munmap(window, WINDOW * sizeof(Event));
    is_recording = 0;
    if (ftruncate(file, written * sizeof(Event)) || close(file)) perror("postmoore's recorder");
}
