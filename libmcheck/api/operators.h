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

/* The forms of each operator.  new has the first four. */
enum variant {
    VARIANT_PLAIN,
    VARIANT_NOTHROW,
    VARIANT_ALIGNED,
    VARIANT_ALIGNED_NOTHROW,
    VARIANT_SIZED,
    VARIANT_SIZED_ALIGNED,
    VARIANTS
};

/* How an operator delete was called. */
struct delete_form {
    enum family family;
    enum variant variant;
    size_t alignment;
};

enum operator_mode { OPERATORS_UNKNOWN, OPERATORS_DIRECT, OPERATORS_FORWARD };

extern HIDDEN enum operator_mode operator_mode;

/* Whether the program or one of its libraries has replaced an operator, or malloc itself.  Ours then call
 * the library's, or act as the standard's defaults: each calls the next simpler, and the simplest call malloc
 * and free. */
bool operators_must_forward(void);

HOT_INLINE bool known_to_be_direct(void)
{
    return likely(__atomic_load_n(&operator_mode, __ATOMIC_RELAXED) == OPERATORS_DIRECT);
}

HOT_INLINE bool operators_are_direct(void)
{
    return known_to_be_direct() || !operators_must_forward();
}

/* Makes plugins that are opened with RTLD_DEEPBIND use our operators too, and not the C++ runtime's. */
void operators_redirect_runtime(void);

void *forward_new(size_t size, struct new_form form);
void forward_delete(void *pointer, size_t size, struct delete_form form);

/* After a failure in a form that throws: calls the new-handler, or throws std::bad_alloc. */
void new_handler_or_throw(void);

/* After a failure in a nothrow form. */
void *new_again_without_throwing(size_t size, struct new_form form);
