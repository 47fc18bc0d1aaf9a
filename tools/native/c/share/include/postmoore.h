/* postmoore: compression in which every value keeps a stated quality.
 *
 * Any thread may call any function at any time. Each returns 0, or one of the codes below.
 * Arrays are in C order. No pointer may be null, unless what it points to is empty.
 */
#ifndef POSTMOORE_H
#define POSTMOORE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    POSTMOORE_OK = 0,
    POSTMOORE_REFUSED = 1,     /* an option, the shape or a buffer is wrong */
    POSTMOORE_DAMAGED = 2,     /* the packed bytes are not what was written */
    POSTMOORE_UNSUPPORTED = 3, /* they are sound, but need Python or a later release */
    POSTMOORE_INTERNAL = 4
};

enum {
    POSTMOORE_INT8 = 101, POSTMOORE_INT16 = 102, POSTMOORE_INT32 = 104, POSTMOORE_INT64 = 108,
    POSTMOORE_UINT8 = 201, POSTMOORE_UINT16 = 202, POSTMOORE_UINT32 = 204, POSTMOORE_UINT64 = 208,
    POSTMOORE_FLOAT16 = 302, POSTMOORE_FLOAT32 = 304, POSTMOORE_FLOAT64 = 308
};

#define POSTMOORE_MOST_AXES 64
#define POSTMOORE_FILTER 50512 /* for H5Pset_filter and nc_def_var_filter */

/* `options` are words such as "abs_tol=0.01 keep_zeros fill=-999". Release *packed with postmoore_free. */
int postmoore_pack(const void *values, int type, int axes, const size_t *shape, const char *options,
                   void **packed, size_t *size);
void postmoore_free(void *packed);

/* What the packed bytes hold. */
int postmoore_describe(const void *packed, size_t size, int *type, int *axes, size_t shape[POSTMOORE_MOST_AXES]);

/* `type` and `count` say what `values` has room for, and must be what was packed. After an error it holds anything. */
int postmoore_unpack(const void *packed, size_t size, void *values, int type, size_t count);

/* The HDF5 filter's numbers for these options. *count is the room in `numbers`, and then how many there are. */
int postmoore_filter_numbers(const char *options, unsigned *numbers, size_t *count);

/* Why this thread's last call failed. The text lasts until its next call. */
const char *postmoore_message(void);

#ifdef __cplusplus
}
#endif
#endif
