/* How a process ended, and why: the opening of `dump`, `verify` and the page. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "cli/heaps/heap.h"

/* "Process 42 died of SIGABRT.", or that it was running.  For g_free. */
char *fate_sentence(const struct heap_model *heap);

/* What the heap shows of the fault's cause, or NULL.  For g_free. */
char *cause_sentence(const struct heap_model *heap);

enum fate_detail {
    FATE_EVERYTHING = 1 << 0,      /* every frame and register */
    FATE_SOURCE = 1 << 1,          /* the line of source */
    FATE_BEFORE_FINDINGS = 1 << 2, /* their whole reports follow, so leave out a stack that they have */
};

/* The C library's last message, the registers that concern the heap, and the stack. */
void print_fate_details(FILE *out, const struct heap_model *heap, unsigned details);

/* All of those. */
void print_fate(FILE *out, const struct heap_model *heap, unsigned details);

/* null for a process that was running. */
json_t *json_heap_crash(const struct heap_model *heap);
