/* Turns a pipe or a compressed file into a sparse temporary file that can be mapped.
 *
 * Limits: 256 MiB of memory for the decoder, 1 TiB of output, and the last 256 MiB of the disk stay free.
 * Unpacking stops after the first megabyte of anything that is not an ELF file. */
#pragma once

#include "cli/base/error.h"

/* Returns the new file's descriptor, or -1.  If the stream is cut or damaged, the file has what came
 * before, and `*flaw` is set to a sentence for the caller to free. */
int unpack(int input, const char *name, char **flaw, GError **error);
