/* C++'s twenty replaceable operators, by their mangled names. */
#pragma once

#include "libmcheck/format/finding.h"
#include "libmcheck/rt/base.h"

#define NOTHROW_SUFFIX "RKSt9nothrow_t"
#define ALIGNED_SUFFIX "St11align_val_t"

/* How an operator new was called. */
struct new_form {
    enum family family;
    size_t alignment;    /* 0 for the forms without one */
    const void *nothrow; /* the tag, or NULL for the forms that throw */
};

enum operator_mode { OPERATORS_UNKNOWN, OPERATORS_DIRECT, OPERATORS_FORWARD };

extern HIDDEN enum operator_mode operator_mode;

/* Whether the program has replaced an operator, or malloc itself.  Ours must then act as the standard's
 * default ones do, each calling the next simpler, and the simplest calling malloc and free. */
bool operators_must_forward(void);

HOT_INLINE bool operators_are_direct(void)
{
    return likely(__atomic_load_n(&operator_mode, __ATOMIC_RELAXED) == OPERATORS_DIRECT) ||
           !operators_must_forward();
}

/* Makes a plugin that is opened with RTLD_DEEPBIND use our operators too.  The runtime's own would call
 * malloc and free, and every block that crossed the border would seem mismatched. */
void operators_redirect_runtime(const void *runtime);

/* An address in the C++ runtime, or NULL if none is loaded. */
const void *operators_find_runtime(void);

void *forward_new(size_t size, struct new_form form);
void forward_delete(void *pointer, enum family family, size_t alignment, bool simplest);

/* After a failure in a form that throws: calls the new-handler, or throws std::bad_alloc. */
void new_handler_or_throw(void);

/* After a failure in a nothrow form. */
void *new_again_without_throwing(size_t size, struct new_form form);
