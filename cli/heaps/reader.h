/* What a reader of one allocator's heap provides, and what it builds the model with.  A reader fills in
 * regions, arenas and classes, and adds blocks in address order; heap_read() sorts, sums and indexes.  To
 * "book" bytes is to add them to one of the fields of a struct heap_accounts. */
#pragma once

#include "cli/heaps/heap.h"
#include "cli/target/target.h"

enum outcome {
    OUTCOME_READ,
    OUTCOME_ABSENT,  /* the process does not use this allocator; the heap is untouched */
    OUTCOME_FAILED,  /* it does, but in a form that we do not know; the error is set */
    OUTCOME_REFUSED, /* the same, but another release of heapward can read it, so there is no partial answer
                      */
};

/* One row of the table in read.c. */
struct heap_reader {
    const struct allocator *allocator;
    enum outcome (*read)(struct heap_model *heap, unsigned parts, GError **error);
    bool is_preferred; /* if this heap is there, the user put it there to be read: no other is looked for */
};

extern const struct allocator mcheck_allocator;
enum outcome mcheck_read(struct heap_model *heap, unsigned parts, GError **error);

/* The return addresses of stack `number` in the depot at `depot`; empty if any part is unreadable. */
GArray *mcheck_read_stack(const struct target *target, uint64_t depot, uint32_t number);

extern const struct allocator glibc_allocator;
enum outcome glibc_read(struct heap_model *heap, unsigned parts, GError **error);

/* Whether the process has a shared glibc whose main arena has never held memory. */
bool glibc_is_unused(const struct target *target);

/* Records why the heap is not complete.  A repeated sentence is kept once. */
void heap_add_gap(struct heap_model *heap, const char *format, ...) G_GNUC_PRINTF(2, 3);
void heap_add_note(struct heap_model *heap, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Copies `detail`, which may be NULL. */
void heap_add_finding(struct heap_model *heap, const struct finding *record, bool recorded,
                      const char *detail);
void heap_add_block(struct heap_model *heap, const struct heap_block *block);
void heap_add_owned(struct heap_model *heap, uint64_t start, uint64_t end);

void heap_accounts_add(struct heap_accounts *sum, const struct heap_accounts *part);

/* Books the unused range as free or as released, according to which of its pages are resident.  Returns
 * the bytes booked as free. */
uint64_t heap_book_unused(const struct heap_model *heap, struct heap_accounts *accounts, uint64_t start,
                          uint64_t end);
