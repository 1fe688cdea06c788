/* What /proc says of a running process.  A thread's id serves as well as the process's, and is the only
 * one that works once the main thread has exited. */
#pragma once

#include "cli/base/error.h"
#include "cli/base/units.h"

#include <stdint.h>
#include <sys/types.h>

struct mapping {
    uint64_t start, end, offset;
    uint64_t resident;    /* bytes */
    unsigned permissions; /* enum permission */
    char *name;           /* a path, a label such as "[heap]", or "" */
    bool has_file, is_shared;
    bool is_excluded; /* MADV_DONTDUMP, or a device's memory */
    bool is_touched;  /* has pages in memory or in swap */
    bool is_modified; /* some of them are the process's own, not a file's */
};

/* Of struct mapping, by address. */
GArray *proc_mappings(pid_t thread, GError **error);

/* The contents of /proc/THREAD/NAME with a zero after them, for g_free; or NULL.  `size` may be NULL. */
char *proc_read(pid_t thread, const char *name, size_t *size);
int proc_open(pid_t thread, const char *name);

/* A field of /proc/THREAD/status, for g_free; or NULL.  As a number, 0 if there is none. */
char *proc_status(pid_t thread, const char *field);
uint64_t proc_status_number(pid_t thread, const char *field, unsigned base);
