/* Totals by name: the answer of `top`, and both sides of a `diff`. */
#pragma once

#include "cli/model/frame.h"

struct amount {
    uint64_t blocks, bytes;
};

struct row {
    const char *key;       /* interned */
    int64_t blocks, bytes; /* negative only in a difference */
    /* Where they apply; otherwise zero. */
    uint64_t sample;         /* the address of one of the blocks */
    struct call_stack stack; /* the heaviest of those that allocated them; owned */
    const char *type;        /* of the sample; interned */
    uint64_t shared;         /* of the bytes, those that other roots lead to as well */
    const char *holder;      /* the root that holds the sample; interned */
};

typedef struct rows {
    GPtrArray *list; /* of struct row */
    GHashTable *by_key;
    int64_t blocks, bytes; /* the sums, which rows_sort does not lower */
    uint64_t omitted;      /* rows that are in the sums, but not in the list */
} Rows;

struct rows *rows_new(void);
void rows_free(struct rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, rows_free)

/* Adds to the row with this key, which is made if need be. */
struct row *rows_add(struct rows *rows, const char *key, int64_t blocks, int64_t bytes);

/* Puts the largest first, and keeps `limit` rows; 0 keeps all.  Nothing may be added afterwards. */
void rows_sort(struct rows *rows, size_t limit);
/* The same, with the most blocks first. */
void rows_sort_by_blocks(struct rows *rows, size_t limit);

/* The rows that changed, unsorted.  Samples and stacks are those of `after`, where it has the row. */
struct rows *rows_difference(const struct rows *before, const struct rows *after);

static inline struct row *rows_at(const struct rows *rows, size_t index)
{
    return rows->list->pdata[index];
}
