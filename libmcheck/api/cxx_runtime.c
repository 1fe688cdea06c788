/* What the operators need from the program and its C++ runtime: replacements, the new-handler, exceptions. */
#include "libmcheck/api/entry.h"
#include "libmcheck/api/library_pairs.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/api/operators.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/unwind/module.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <stdlib.h>

/* As the dynamic linker has bound them: the program's where it has replaced them, and otherwise ours. */
void *bound_new(size_t) __asm__("_Znwm");
void *bound_new_array(size_t) __asm__("_Znam");
void *bound_new_aligned(size_t, size_t) __asm__("_Znwm" ALIGNED_SUFFIX);
void *bound_new_array_aligned(size_t, size_t) __asm__("_Znam" ALIGNED_SUFFIX);
void bound_delete(void *) __asm__("_ZdlPv");
void bound_delete_array(void *) __asm__("_ZdaPv");
void bound_delete_aligned(void *, size_t) __asm__("_ZdlPv" ALIGNED_SUFFIX);
void bound_delete_array_aligned(void *, size_t) __asm__("_ZdaPv" ALIGNED_SUFFIX);

#define NEW_NAMES(stem) stem, stem NOTHROW_SUFFIX, stem ALIGNED_SUFFIX, stem ALIGNED_SUFFIX NOTHROW_SUFFIX
#define DELETE_NAMES(stem) NEW_NAMES(stem), stem "m", stem "m" ALIGNED_SUFFIX

#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"
#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"

/* A row for new and new[], and then for delete and delete[], in the order of enum variant. */
enum { DELETE_ROWS = 2, ROWS = 4 };
static const char *const operator_names[ROWS][VARIANTS] = {
    {NEW_NAMES("_Znwm")}, {NEW_NAMES("_Znam")}, {DELETE_NAMES("_ZdlPv")}, {DELETE_NAMES("_ZdaPv")}};

/* The operators that a library has replaced.  We come before it in the search order, so its callers reach
 * ours. */
static void *library_operators[ROWS][VARIANTS];

enum operator_mode operator_mode;

/* The operators of a C++ runtime are the defaults, and those of an allocator go with its malloc. */
static bool is_replacement(const void *function)
{
    return function && !symbol_beside(function, GET_NEW_HANDLER) &&
           !symbol_beside(function, THROW_BAD_ALLOC) && !symbol_beside(function, "malloc");
}

static bool find_replacements(void)
{
    const void *library = NULL;
    bool by_program = false;
    for (size_t row = 0; row < ROWS; row++)
        for (size_t variant = 0; variant < VARIANTS && operator_names[row][variant]; variant++) {
            void *first = symbol_anywhere(operator_names[row][variant]);
            void *next = symbol_next(operator_names[row][variant]);
            by_program |= first && !module_is_ours((uintptr_t)first);
            if (is_replacement(next))
                library = library_operators[row][variant] = next;
        }
    replacing_library = !by_program && malloc_is_ours() ? library : NULL;
    return by_program || library;
}

bool operators_must_forward(void)
{
    if (__atomic_load_n(&operator_mode, __ATOMIC_RELAXED) == OPERATORS_UNKNOWN)
        __atomic_store_n(&operator_mode,
                         !find_replacements() && malloc_is_ours() ? OPERATORS_DIRECT : OPERATORS_FORWARD,
                         __ATOMIC_RELAXED);
    return __atomic_load_n(&operator_mode, __ATOMIC_RELAXED) == OPERATORS_FORWARD;
}

void operators_redirect_runtime(void)
{
    const void *runtime = symbol_next(THROW_BAD_ALLOC);
    if (!runtime)
        return;
    /* The nothrow forms of new call these, and must stay: new_catching needs them. */
    static const char *const names[] = {"_Znwm",
                                        "_Znwm" ALIGNED_SUFFIX,
                                        "_Znam",
                                        "_Znam" ALIGNED_SUFFIX,
                                        DELETE_NAMES("_ZdlPv"),
                                        DELETE_NAMES("_ZdaPv")};
    struct symbol_redirection redirections[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        redirections[i] = (struct symbol_redirection){names[i], symbol_anywhere(names[i])};
    symbol_redirect_exports(runtime, redirections, COUNT_OF(names));
}

typedef void new_handler(void);

/* Looked up each time: the C++ runtime may have been loaded with a plugin, and may be unloaded with it. */
static new_handler *current_new_handler(void)
{
    new_handler *(*get_new_handler)(void) = symbol_anywhere(GET_NEW_HANDLER);
    return get_new_handler ? get_new_handler() : NULL;
}

void new_handler_or_throw(void)
{
    new_handler *handler = current_new_handler();
    if (handler) {
        handler();
        return;
    }
    void (*throw_bad_alloc)(void) = symbol_anywhere(THROW_BAD_ALLOC);
    if (throw_bad_alloc)
        throw_bad_alloc();
    /* A plugin with a static runtime has only the parts that it needs, but its own operator new can throw. */
    void *(*runtimes_new)(size_t) = symbol_next("_Znwm");
    if (runtimes_new)
        runtimes_new(SIZE_MAX);
    report_notice("operator new is out of memory, and no C++ runtime is loaded to throw std::bad_alloc");
    abort();
}

static void *new_throwing(size_t size, struct new_form form)
{
    if (form.alignment != 0)
        return (form.family == FAMILY_NEW ? bound_new_aligned : bound_new_array_aligned)(size,
                                                                                         form.alignment);
    return (form.family == FAMILY_NEW ? bound_new : bound_new_array)(size);
}

/* C cannot catch an exception.  The runtime's own nothrow form calls the throwing one, and does. */
static void *new_catching(size_t size, struct new_form form)
{
    bool array = form.family == FAMILY_NEW_ARRAY;
    if (form.alignment != 0) {
        void *(*catching)(size_t, size_t, const void *) = symbol_next(
            array ? "_Znam" ALIGNED_SUFFIX NOTHROW_SUFFIX : "_Znwm" ALIGNED_SUFFIX NOTHROW_SUFFIX);
        return catching ? catching(size, form.alignment, form.nothrow) : new_throwing(size, form);
    }
    void *(*catching)(size_t, const void *) =
        symbol_next(array ? "_Znam" NOTHROW_SUFFIX : "_Znwm" NOTHROW_SUFFIX);
    return catching ? catching(size, form.nothrow) : new_throwing(size, form);
}

void *new_again_without_throwing(size_t size, struct new_form form)
{
    return current_new_handler() ? new_catching(size, form) : NULL;
}

void *forward_new(size_t size, struct new_form form)
{
    enum variant variant = (form.alignment ? VARIANT_ALIGNED : 0) | (form.nothrow ? VARIANT_NOTHROW : 0);
    /* No form has more than three arguments, and a spare one does no harm. */
    void *(*librarys)(size_t, uintptr_t, const void *) = library_operators[form.family - FAMILY_NEW][variant];
    if (librarys)
        return librarys(size, form.alignment ?: (uintptr_t)form.nothrow, form.nothrow);
    if (form.nothrow)
        return new_catching(size, form);
    if (form.family == FAMILY_NEW_ARRAY)
        return new_throwing(size, (struct new_form){FAMILY_NEW, form.alignment, NULL});
    size = max_size(size, 1);
    /* aligned_alloc may insist on a size that is a multiple of the alignment. */
    size_t whole = form.alignment != 0 && size <= LARGEST_REQUEST ? align_up(size, form.alignment) : size;
    for (;;) {
        void *block = form.alignment != 0 ? bound_aligned_alloc(form.alignment, whole) : bound_malloc(size);
        if (block)
            return block;
        new_handler_or_throw();
    }
}

void forward_delete(void *pointer, size_t size, struct delete_form form)
{
    void (*librarys)(void *, size_t, size_t) =
        library_operators[DELETE_ROWS + form.family - FAMILY_NEW][form.variant];
    bool simplest = form.variant == VARIANT_PLAIN || form.variant == VARIANT_ALIGNED;
    bool as_array = form.family == FAMILY_NEW_ARRAY && !simplest;
    if (librarys)
        librarys(pointer, form.variant >= VARIANT_SIZED ? size : form.alignment, form.alignment);
    else if (form.family == FAMILY_NEW && simplest)
        bound_free(pointer);
    else if (form.alignment != 0)
        (as_array ? bound_delete_array_aligned : bound_delete_aligned)(pointer, form.alignment);
    else
        (as_array ? bound_delete_array : bound_delete)(pointer);
}
