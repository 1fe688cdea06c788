/* Files through which we speak to another process, the runner or the tracer.  They stay in use while the
 * program closes, reuses and runs out of descriptors.  The rules of os.h hold here too, and no call raises a
 * signal. */
#pragma once

#include "libmcheck/rt/base.h"

/* Appends in one write, so that nothing comes between the bytes.  Returns 0 or an errno value. */
int os_append(const char *path, const void *bytes, size_t size);

/* Maps the start of a file, shared and as yet inaccessible.  NULL is a refusal. */
void *os_map_shared(const char *path, size_t length);

/* Wakes the reader of a FIFO with one byte, and waits until it has been read.  False if that took more than
 * `naps` calls of os_nap. */
bool os_ring_fifo(const char *path, unsigned naps);

struct file_identity {
    uint64_t device, inode;
};

/* Zeros if the descriptor is not open. */
struct file_identity os_file_identity(int descriptor);
bool os_is_same_file(int descriptor, struct file_identity identity);

/* Fails if `path` no longer names that file. */
bool os_set_file_length(const char *path, struct file_identity identity, size_t length);

/* Maps a file's first page, shared and writable, with a shared flock that lasts as long as the mapping or any
 * that grows from it.  Returns 0 or a negated errno value. */
int os_map_and_lock(int descriptor, void **page);

/* Allocates the disk space behind shared pages.  On a full disk this fails, where a write raises SIGBUS. */
bool os_claim_space(char *start, size_t size);

void os_remove_file(const char *path);
void os_set_file_mode(const char *path, unsigned mode);
