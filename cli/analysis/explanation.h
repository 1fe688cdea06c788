/* All that is known of one address: where it is, the frame or the block's origin, and the memory there. */
#pragma once

#include "cli/analysis/location.h"
#include "cli/model/frame.h"

enum { WORD_SIZE = sizeof(uint64_t) };

/* A word of memory, or the part of one that ends a block. */
struct content {
    uint64_t address;
    size_t size;
    bool available;
    uint8_t bytes[WORD_SIZE];
    struct location pointee; /* of the word as a pointer; LOCATION_UNMAPPED if it is none */
};

typedef struct explanation {
    const struct target *target;
    const struct heap_model *heap; /* NULL if it could not be read */
    struct location location;
    const char *type;        /* of a live block, where its contents tell */
    struct call_stack stack; /* for a stack address, the thread's; for code, its source line */
    size_t frame;            /* the one whose part of the stack holds the address, or `stack.count` */
    GArray *contents;        /* of struct content */
    uint64_t bytes_left;     /* of the block or global, after `contents` */
} Explanation;

/* Takes up to `length` bytes of contents: from the start of the block or global if they then reach the
 * address, and otherwise from just before the address. */
struct explanation *explain_address(const struct target *target, const struct heap_model *heap,
                                    uint64_t address, uint64_t length);

void explanation_free(struct explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)
