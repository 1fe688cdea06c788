/* Writes a compressed trace: each chunk as a label and a zstd frame, between a BEGIN and an END chunk.  After
 * a failed write it writes nothing more, so the file reads as one that is cut short.  It holds
 * a lock on the file, by which a reader knows that the trace is still being recorded. */
#pragma once

#include "cli/base/error.h"
#include "libmtrace/format.h"

struct packer;

/* A new file appears with the first chunk.  One that has contents stays until packer_publish. */
struct packer *packer_new(const char *path, GError **error);

void packer_free(struct packer *packer);

/* Leaves out the chunk's trailing zeros, and changes its size to match. */
void packer_write(struct packer *packer, struct trace_chunk *chunk);

/* Says that an image which has been written was still running at `time`. */
void packer_last_seen(struct packer *packer, uint64_t image, uint64_t time);

/* Says that every call before `time` has been written, unless nothing has changed. */
void packer_checkpoint(struct packer *packer, uint64_t time);

bool packer_is_empty(const struct packer *packer);

/* Puts the trace in the place of the earlier file, unless a write has failed. */
void packer_publish(struct packer *packer);

enum packed { PACKED_WHOLE, PACKED_CUT, PACKED_NOTHING };

/* Sets `error` unless the outcome is PACKED_WHOLE.  If the recording `lacked_room`, an earlier file that is
 * still there is not replaced. */
enum packed packer_finish(struct packer *packer, bool lacked_room, GError **error);
