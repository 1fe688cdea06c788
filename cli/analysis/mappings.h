/* Where a process's resident memory is, whatever its allocator.  Every byte is in exactly one area. */
#pragma once

#include "cli/heaps/heap.h"

enum area_kind { AREA_HEAP, AREA_STACK, AREA_FILE, AREA_ANONYMOUS, AREA_KINDS };

#define ANONYMOUS_AREA "anonymous"

/* Adjacent mappings that serve one purpose, or part of one: the kernel joins unrelated anonymous mappings. */
struct area {
    uint64_t start, end;
    enum area_kind kind;
    const char *name; /* interned: a file's path, "heap", "anonymous", "stack of thread 7" */
    uint64_t resident;
};

typedef struct mappings {
    GArray *areas; /* of struct area, by address; only those with resident bytes */
    uint64_t resident[AREA_KINDS], total;
    bool has_file_pages; /* the unchanged pages of files count too */
} Mappings;

/* Only a snapshot knows the pages that a core leaves out.  Pass false to compare one with another core. */
struct mappings *mappings_find(const struct heap_model *heap, bool with_file_pages);
void mappings_free(struct mappings *mappings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mappings, mappings_free)

/* A list that borrows the areas, most resident first. */
GPtrArray *mappings_by_size(const struct mappings *mappings);

const char *area_kind_name(enum area_kind kind);
