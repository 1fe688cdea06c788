/* Files that stay in use while the program closes, reuses and runs out of descriptors: what libmtrace needs.
 * The rules of os.h hold. */
#pragma once

#include "libmcheck/rt/base.h"

struct file_identity {
    uint64_t device, inode;
};

/* Zeros if the descriptor is not open. */
struct file_identity os_file_identity(int descriptor);
bool os_is_same_file(int descriptor, struct file_identity identity);

/* Fails if `path` no longer names that file. */
bool os_set_file_length(const char *path, struct file_identity identity, size_t length);

/* RLIMIT_FSIZE, past which a write raises SIGXFSZ. */
size_t os_file_size_limit(void);

/* Maps a file's first page, shared and writable, with a shared flock that lasts as long as the mapping or any
 * that grows from it.  Returns 0 or a negated errno value. */
int os_map_and_lock(int descriptor, void **page);

/* Allocates the disk space behind shared pages.  On a full disk this fails, where a write raises SIGBUS. */
bool os_claim_space(char *start, size_t size);

/* Returns the descriptor's new number, at least `lowest`; or the old one if none is free. */
int os_move_descriptor(int descriptor, int lowest);

void os_remove_file(const char *path);
void os_set_file_mode(const char *path, unsigned mode);

uint32_t os_parent_id(void);
