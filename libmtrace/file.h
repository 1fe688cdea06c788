/* This process image's trace file, handed out as mapped chunks.
 *
 * No descriptor is kept or reopened, so the program may close them all, or use them all up.  Instead the page
 * after the last chunk stays mapped, and mremap grows that mapping into the next chunk.  The mappings also
 * keep a flock alive, by which a collector tells whether the image is still running. */
#pragma once

#include "libmcheck/rt/os/lock.h"
#include "libmtrace/format.h"

/* RANK_TRACE.  It guards the file, the list of streams, the definitions and the sampled blocks. */
extern HIDDEN struct lock trace_lock;

/* Forgets any file inherited through fork, and creates a new one.  On failure it says why on stderr. */
bool trace_file_create(bool forked);

/* Under the lock: a chunk of at least `header.size` bytes, with its disk space.  NULL once the trace is cut.
 */
struct trace_chunk *trace_file_take(struct trace_chunk header);

/* Seals and unmaps a chunk. */
void trace_file_retire(struct trace_chunk *chunk);

/* Under the lock: ends the recording for want of memory. */
void trace_file_cut(void);
bool trace_file_is_cut(void);

/* Under the lock: notes the exit and drops the file's unused end.  Chunks may still be taken. */
void trace_file_exit(void);
