/* A core of a running process, which is stopped while its memory is copied and then goes on. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct snapshot {
    size_t threads;
    int64_t pause; /* microseconds for which the process was stopped */
    uint64_t size, size_on_disk;
};

/* `descriptor` is an empty regular file. */
bool snapshot_write(pid_t pid, int descriptor, struct snapshot *snapshot, GError **error);

/* To a file, a pipe, or "-" for standard output. */
bool snapshot_save(pid_t pid, const char *path, struct snapshot *snapshot, GError **error);
