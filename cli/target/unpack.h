/* Turns a pipe or a compressed file into a sparse temporary file that can be mapped.
 *
 * Limits: 256 MiB of memory for the decoder, 1 TiB of output, and the last 256 MiB of the disk stay free. */
#pragma once

#include "cli/base/error.h"

/* Returns the new file's descriptor, or -1.  If the stream is cut or damaged, the file has what came
 * before, and `*flaw` is set to a sentence for the caller to free. */
int unpack_any(int input, const char *name, char **flaw, GError **error);

/* The same, but stops after the first megabyte of anything that is not an ELF file. */
int unpack_elf(int input, const char *name, char **flaw, GError **error);
