/* This process's memory, as a leak scan reads it.  A program may protect its pages, map a file that has
 * since shrunk, or reserve terabytes, so reads go through the kernel and skip what was never touched. */
#pragma once

#include "libmcheck/format/mark.h"
#include "libmcheck/rt/base.h"

enum { MEMORY_BUFFER_SIZE = 64 * KIB, PAGEMAP_ENTRIES = 4096, MAPS_BUFFER_SIZE = 8 * KIB };

struct own_memory {
    int contents, pages, maps; /* descriptors in /proc; negative where it refused */
    size_t maps_next, maps_length;
    uint64_t buffer[MEMORY_BUFFER_SIZE / sizeof(uint64_t)];
    uint64_t pagemap[PAGEMAP_ENTRIES];
    char maps_buffer[MAPS_BUFFER_SIZE];
};

struct own_mapping {
    uintptr_t start, end;
    bool readable, writable, shared;
    bool is_main_stack, is_device;
    bool used;    /* some page is resident or swapped out */
    bool written; /* some page is the process's own, and not a file's */
};

/* False if the mappings cannot be listed, or read.  Close it either way. */
bool own_memory_open(struct own_memory *memory);
void own_memory_close(struct own_memory *memory);

/* The mappings, in address order.  Nothing may be mapped or unmapped between the calls. */
bool own_memory_next(struct own_memory *memory, struct own_mapping *mapping);

/* Reads into `memory->buffer`, and returns how many of the first bytes could be read. */
size_t own_memory_read(struct own_memory *memory, uintptr_t address, size_t size);

/* Calls mark_words on what can be read of the range. */
void own_memory_scan(struct own_memory *memory, struct marker *marker, uintptr_t start, uintptr_t end);
