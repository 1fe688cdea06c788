/* Files that many processes write to, and the names by which another process can find ours.  The rules of
 * os.h hold here too, and no call raises a signal. */
#pragma once

#include "libmcheck/rt/base.h"

/* Appends in one write, so that nothing comes between the bytes.  Returns 0 or an errno value. */
int os_append(const char *path, const void *bytes, size_t size);

/* Maps the start of a file, shared and as yet inaccessible.  NULL is a refusal. */
void *os_map_shared(const char *path, size_t length);

/* Puts a byte in a FIFO and waits until it is empty.  Returns false if that took more than `naps` naps. */
bool os_ring_fifo(const char *path, unsigned naps);

/* Writes a path with no NUL, and returns its length, or 0. */
size_t os_read_link(const char *link, char *path, size_t size);
