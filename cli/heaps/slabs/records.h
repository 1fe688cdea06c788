/* Reading an allocator's records out of a target, and reporting those that make no sense. */
#pragma once

#include "cli/heaps/reader.h"

/* Addresses of user space on x86-64, as far as these allocators use it. */
#define ADDRESS_LIMIT (UINT64_C(1) << 48)

/* NULL unless all of the record is in the core and it is aligned as a pointer is. */
static inline const void *record_at(const struct target *target, uint64_t address, uint64_t size)
{
    return address % sizeof(uint64_t) == 0 ? target_bytes(target, address, size) : NULL;
}

#define RECORD_AT(target, type, address) ((const type *)record_at(target, address, sizeof(type)))

/* The word at `address`, or 0 if it is unavailable. */
static inline uint64_t word_at(const struct target *target, uint64_t address)
{
    const uint64_t *word = RECORD_AT(target, uint64_t, address);
    return word ? *word : 0;
}

/* Adds a finding of this reader's own.  Its damaged bytes, if it has a length, come from the target. */
void report_damage(struct heap_model *heap, struct finding record, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The same for a record of the allocator's, called `structure`, in which the word at `address` is wrong. */
void report_bad_record(struct heap_model *heap, uint64_t address, uint16_t arena, const char *structure,
                       const char *problem);

/* Says that something was passed over because a thread was changing it. */
void note_half_done(struct heap_model *heap);

/* Says that the core was cut off before some of the allocator's records. */
void note_missing_records(struct heap_model *heap);
