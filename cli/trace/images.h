/* Sorts the chunks of a trace into its process images, and those of an image into its streams. */
#pragma once

#include "cli/trace/chunks.h"

/* Chunks in the order of their sequence numbers. */
struct chunk_series {
    const struct chunk_place *places;
    size_t count;
};

/* A process, from its start or its exec until its end or its next exec. */
struct process_image {
    struct trace_process facts; /* zero where the chunk that describes it is lost */
    unsigned ordinal;           /* among the images with its PID */
    char *command;              /* its arguments, as a shell would take them */
    char *name;                 /* of its program */
    uint64_t start_time;
    uint64_t end_time; /* 0 if nothing but its last call tells */
    uint64_t event_bytes;
    bool is_selected, lacks_chunks;
    bool outlasts_trace; /* it was still running where the trace ends */
    struct chunk_series definitions;
    GArray *streams; /* of struct chunk_series */
};

/* Returns an array of struct process_image, oldest first.  They point into `places`, which it reorders. */
GPtrArray *images_find(struct chunk_file *file, GArray *places);

/* The same for mtrace's text, which is of one process and says nothing about it. */
GPtrArray *images_of_text(void);

/* "PID.N", for g_free. */
char *process_image_id(const struct process_image *image);
