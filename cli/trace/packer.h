/* Writes a compressed trace: each chunk as a label and a zstd frame, between a BEGIN and an END chunk.  After
 * a failed write it writes nothing more, so the file reads as one that is cut short. */
#pragma once

#include "cli/base/error.h"
#include "libmtrace/format.h"

struct packer;

/* An existing file is left alone until the first chunk is written. */
struct packer *packer_new(const char *path, GError **error);

/* Removes a file that was created but never written. */
void packer_free(struct packer *packer);

/* Leaves out the chunk's trailing zeros, and changes its size to match. */
void packer_write(struct packer *packer, struct trace_chunk *chunk);

bool packer_finish(struct packer *packer, GError **error);
