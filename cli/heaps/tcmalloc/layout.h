/* tcmalloc's records as they lie in memory, on x86-64.  The names in brackets are those of its sources.  A
 * free block's first word links it to the next one of its list. */
#pragma once

#include <stdint.h>

enum {
    LARGEST_CLASS = 256 << 10,
    MAX_CLASSES = 128,
    MAX_CLASSES_BEFORE_2_8 = 96,
    TRANSFER_SLOTS = 64,
    METADATA_CHUNK = 8 << 20,   /* taken from the system at a time, for records and the page map's leaves */
    METADATA_PIECE = 128 << 10, /* taken from a chunk at a time, for records of one type */
};

/* The record of a run of pages [Span]. */
struct span_record {
    uint64_t first_page, page_count;
    uint64_t next, previous;
    uint64_t free_list;
    uint16_t taken; /* how many of its slots are not on that list */
    uint8_t size_class;
    uint8_t flags;
};

/* A sampled block has a span to itself, whose `free_list` points to its size and its stack. */
enum { SPAN_LOCATION_MASK = 3, SPAN_IS_SAMPLED = 4 };
enum span_location { SPAN_IN_USE, SPAN_FREE, SPAN_RETURNED };

/* What all threads share of one class [CentralFreeList]; there is an array of these. */
struct central_record {
    uint32_t lock;
    uint64_t size_class;
    struct span_record full, partial; /* the heads of two rings of spans */
    uint64_t span_count, free_count;
    struct {
        uint64_t first, last;
    } batches[TRANSFER_SLOTS]; /* lists on their way from one thread to another */
    int32_t batch_count;
    uint8_t padding[60];
};

_Static_assert(sizeof(struct central_record) == 1216, "whole cache lines");

/* A thread cache [ThreadCache] starts with one of these for each class that there could be.  Among the few
 * words after them are its links to the other caches. */
struct thread_list {
    uint64_t first;
    uint32_t length, low_water, max_length, overages;
    int32_t slot_size;
};

enum { WORDS_AFTER_LISTS = 12 };

/* Before each block of the heap profiler's own allocator [LowLevelAlloc].  The magic number, or in a free
 * block its inverse, is combined with the header's address. */
struct profiler_header {
    uint64_t size, magic;
};

#define PROFILER_MAGIC UINT64_C(0x4c833e95)
