/* The one way to write an output file.  The bytes go to a draft, which takes the file's name only once it is
 * whole, so a failed or interrupted command leaves nothing behind and spoils no earlier file.
 *
 * A symbolic link is followed.  A pipe, a device, "-" and the names of our own descriptors (/dev/stdout,
 * /dev/fd/N) are streams, which are written as they are.  A file that may be written but not replaced, such
 * as one mounted into a container, is overwritten from the finished draft. */
#pragma once

#include "cli/base/error.h"

#include <stdio.h>

enum output_readers {
    OUTPUT_SHARED,  /* a new file is as the umask has it, and an existing one keeps its mode */
    OUTPUT_PRIVATE, /* only the owner may read it, whatever was there: for anything with bytes of a heap */
};

typedef struct output {
    int descriptor; /* write to this or to `file`; an empty regular file, unless it is a stream */
    FILE *file;
    char *name; /* for messages */
    enum output_readers readers;
    char *path;       /* the name that the draft will take; NULL if there is no draft */
    char *draft_path; /* only on a file system that has no nameless files */
} Output;

/* As in: g_auto(Output) out = {0}; output_open(&out, ...); fprintf(out.file, ...); output_commit(&out, ...).
 * Opening a named pipe waits for its reader. */
bool output_open(struct output *output, const char *path, enum output_readers readers, GError **error);

/* Fails, with the cause, if any write to `file` did.  Later writes go on to the end of the named file. */
bool output_commit(struct output *output, GError **error);

/* Discards a draft that was not committed. */
void output_clear(struct output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)

bool output_is_stream(const char *path);
