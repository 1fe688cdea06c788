/* Copies the raw file of one process image into a trace, while the process goes on writing it.  What has been
 * copied is punched out, so the file stays small. */
#pragma once

#include "cli/trace/packer.h"

struct raw_file;

struct raw_file *raw_file_new(struct packer *packer);
void raw_file_free(struct raw_file *file);

/* Notes the chunks that have appeared, and returns how many bytes all its chunks have taken. */
uint64_t raw_file_scan(struct raw_file *file, int descriptor);

/* Only for a file that has a chunk. */
bool raw_file_is_running(struct raw_file *file, int descriptor);

/* Copies some of the chunks of events that are full, or with `everything` each call so far.  Returns whether
 * there were full chunks. */
bool raw_file_copy(struct raw_file *file, int descriptor, bool everything);

/* Copies the rest.  A process that is still running is told to stop recording.  Returns why its record is
 * cut. */
enum trace_cut raw_file_finish(struct raw_file *file, int descriptor, bool is_running);
