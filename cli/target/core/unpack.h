/* Turns a pipe or a compressed file into a sparse temporary file that can be mapped.  It stops at the length
 * that the contents themselves give, so a stream that is endless, or of something else, costs little.
 *
 * Limits: 256 MiB of memory for the decoder, 1 TiB of output, and the last 256 MiB of the disk stay free. */
#pragma once

#include "cli/base/error.h"

#include <stdint.h>

/* Says how far it is worth unpacking, judging by the bytes so far.  It is asked after the first mebibyte, and
 * again whenever its last answer has been reached, until it asks for no more. */
typedef uint64_t unpack_measure(const uint8_t *bytes, uint64_t size);

/* Returns the new file's descriptor, or -1.  If the stream is cut, damaged or too long, the file has what
 * came before, and `*flaw` is set to a sentence for the caller to free. */
int unpack(int input, const char *name, unpack_measure *measure, char **flaw, GError **error);

/* Opens `path` ("-" is standard input) as a plain regular file, which is unpacked first if it is not one. */
int unpack_open(const char *path, const char *name, unpack_measure *measure, char **flaw, GError **error);

/* Reads the first bytes of what unpack_open would give, and returns how many.  A pipe can be read only once,
 * so the outcome is kept for the next unpack_open of that path: `measure` must suit whoever makes that call.
 */
size_t unpack_peek(const char *path, unpack_measure *measure, uint8_t *bytes, size_t size);
