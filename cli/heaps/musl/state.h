/* What the parts of the musl reader share. */
#pragma once

#include "cli/heaps/musl/layout.h"
#include "cli/heaps/slabs/records.h"
#include "cli/heaps/slabs/threads.h"

/* A record in use, unpacked. */
struct group {
    uint64_t start, end; /* with its header, and all of its own mapping */
    uint64_t record;
    uint64_t stride; /* from one slot to the next */
    uint32_t free_slots;
    uint8_t slot_count, size_class;
    bool is_nested; /* in a slot of another */
};

struct musl {
    struct heap_model *heap;
    const struct target *target;
    unsigned parts;
    const struct target_module *module;
    uint64_t context;
    GArray *groups; /* of struct group, by address */
    struct activity activity;
};

/* The size of a class's slots, with their headers. */
uint64_t musl_class_size(unsigned size_class);

/* groups.c: fills in `groups`, and books the areas. */
void musl_read_records(struct musl *musl);

/* Reports a group's record as damaged, unless a thread was changing it. */
void musl_lose_group(struct musl *musl, uint64_t record, const char *problem);

/* walk.c: books and checks every slot. */
void musl_walk(struct musl *musl);

/* refusal.c: if the process died because free() or realloc() was given a bad pointer, reports that. */
void musl_explain_refusal(const struct musl *musl);
