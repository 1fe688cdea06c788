/* A trace, opened for reading: libmtrace's format, raw or compressed, or glibc's mtrace text.
 *
 * A trace may be cut short or hold any bytes at all.  What cannot be read is left out and reported by
 * trace_problems.  Opening reads only the chunks' headers; events.h gives the events. */
#pragma once

#include "cli/trace/images.h"

/* The stretch of time that events.h gives.  It moves their times back by `from`. */
struct trace_window {
    bool is_set;
    uint64_t origin;   /* the first selected process's start, on the trace's clock */
    uint64_t from, to; /* nanoseconds since then */
    uint64_t older_blocks_freed, older_bytes_freed; /* within it; counted as the events are read */
};

typedef struct trace {
    char *path;
    struct chunk_file file;
    bool is_text;
    bool is_being_recorded;
    struct trace_window window;
    char *flaw;        /* what was wrong with the compression around the whole file, or NULL */
    GArray *places;    /* of struct chunk_place */
    GPtrArray *images; /* of struct process_image, oldest first */
} Trace;

/* Whether an input starts as a trace does, once unpacked.  Even a pipe can then still be opened, as a trace
 * or as a core. */
bool trace_is_trace(const char *path);

/* "-" is standard input.  All images are selected. */
struct trace *trace_open(const char *path, GError **error);
void trace_close(struct trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_close)

/* Keeps the images that `choice` names: "PID", "PID.N", or a program's name.  NULL keeps all. */
bool trace_select(struct trace *trace, const char *choice, GError **error);

/* Keeps what happened between two moments, in seconds from the first selected process's start.  A negative
 * one counts back from the end, and `to` may be infinite. */
bool trace_select_time(struct trace *trace, double from, double to, GError **error);

/* Keeps, of the selected images, the one with the most events, and returns it. */
const struct process_image *trace_select_busiest(struct trace *trace);

/* A sentence for each way in which the trace has proved incomplete so far. */
GPtrArray *trace_problems(const struct trace *trace);
