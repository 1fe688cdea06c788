/* The live blocks that no root leads to, in groups. */
#pragma once

#include "cli/analysis/rows.h"
#include "cli/analysis/survey.h"

enum { LEAK_SAMPLE_SIZE = 48 };

/* Blocks of one stack, or of one type where stacks are unknown. */
struct leak {
    bool direct;
    const char *key;                /* interned: the site, or else the type */
    const char *type;               /* interned; NULL if they differ */
    const struct call_stack *stack; /* the survey's */
    uint64_t blocks, bytes;
    uint64_t sample; /* the address of the first */
    uint8_t contents[LEAK_SAMPLE_SIZE];
    size_t contents_size;
    bool is_text;
};

typedef struct leaks {
    bool sure; /* if not, a missing root or block may point to these */
    struct amount direct, indirect;
    GPtrArray *groups;   /* of struct leak: the direct first, and then the largest */
    struct rows *pooled; /* not leaks: nothing points to them, but their memory context will free them */
} Leaks;

struct leaks *leaks_find(struct survey *survey);
void leaks_free(struct leaks *leaks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Leaks, leaks_free)
