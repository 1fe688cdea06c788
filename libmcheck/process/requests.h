/* The program's requests, when the hot path has declined them.  Each goes down the heap's slow path, and
 * then deals with any finding.  A failure sets errno to ENOMEM; nothing else changes it. */
#pragma once

#include "libmcheck/alloc/allocate.h"
#include "libmcheck/alloc/release.h"

void *request_allocation(struct request *request, const struct caller *caller);

/* `pointer` is not NULL, here and below. */
void request_release(void *pointer, enum family family, size_t given_size, const struct caller *caller);

/* `size` is not 0. */
void *request_reallocation(void *pointer, size_t size, const struct caller *caller);

size_t request_size(void *pointer, const struct caller *caller);
