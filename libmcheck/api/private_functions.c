/* A plugin may hand one of our blocks to the own functions of jemalloc, tcmalloc or mimalloc, whose malloc we
 * have replaced.  Wrappers of those functions deal with our blocks, and pass the allocator's on. */
#include "libmcheck/api/entry.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/api/other_allocator.h"
#include "libmcheck/rt/unwind/symbol.h"

/* Each takes at most six words and returns at most one, so one type serves for all. */
enum { MOST_ARGUMENTS = 6 };
typedef void *any_function(void *, void *, void *, void *, void *, void *);

/* X(name, what it does to a block, which argument the block is) */
/* clang-format off */
#define TC_DELETES(X, stem) \
    X(stem, FREES, 0) X(stem##_nothrow, FREES, 0) X(stem##_sized, FREES, 0) \
    X(stem##_aligned, FREES, 0) X(stem##_aligned_nothrow, FREES, 0) X(stem##_sized_aligned, FREES, 0)
#define MI_RESIZES(X, stem) \
    X(mi_##stem, RESIZES, 0) X(mi_##stem##_aligned, RESIZES, 0) X(mi_##stem##_aligned_at, RESIZES, 0) \
    X(mi_heap_##stem, RESIZES, 1) X(mi_heap_##stem##_aligned, RESIZES, 1) X(mi_heap_##stem##_aligned_at, RESIZES, 1)
#define PRIVATE_FUNCTIONS(X) \
    X(dallocx, FREES, 0) X(sdallocx, FREES, 0) X(rallocx, RESIZES, 0) X(sallocx, MEASURES, 0) \
    X(xallocx, MEASURES, 0) X(malloc_size, MEASURES, 0) \
    X(tc_free, FREES, 0) X(tc_cfree, FREES, 0) X(tc_free_sized, FREES, 0) X(tc_realloc, RESIZES, 0) \
    TC_DELETES(X, tc_delete) TC_DELETES(X, tc_deletearray) \
    X(tc_malloc_size, MEASURES, 0) X(MallocExtension_GetAllocatedSize, MEASURES, 0) \
    X(mi_free, FREES, 0) X(mi_cfree, FREES, 0) X(mi_free_size, FREES, 0) X(mi_free_aligned, FREES, 0) \
    X(mi_free_size_aligned, FREES, 0) X(mi_expand, EXPANDS, 0) X(mi__expand, EXPANDS, 0) \
    X(mi_usable_size, MEASURES, 0) X(mi_malloc_size, MEASURES, 0) X(mi_malloc_usable_size, MEASURES, 0) \
    MI_RESIZES(X, realloc) MI_RESIZES(X, rezalloc) MI_RESIZES(X, recalloc) \
    X(mi_reallocn, RESIZES, 0) X(mi_reallocf, RESIZES, 0) X(mi_reallocarray, RESIZES, 0) X(mi_new_realloc, RESIZES, 0) \
    X(mi_new_reallocn, RESIZES, 0) X(mi_heap_reallocn, RESIZES, 1) X(mi_heap_reallocf, RESIZES, 1)
/* clang-format on */

enum action { FREES, MEASURES, RESIZES, EXPANDS };

static void *call_with(any_function *function, void **words)
{
    return function(words[0], words[1], words[2], words[3], words[4], words[5]);
}

static NOINLINE void *dispatch(any_function *function, void **words, enum action action, size_t position)
{
    void *pointer = words[position], *result = NULL;
    if (!page_map_find(pointer))
        return call_with(function, words);
    if (action == MEASURES)
        return (void *)mcheck_usable_size(pointer);
    if (action == EXPANDS)
        return NULL;
    if (action == RESIZES) {
        /* The function resizes a copy, so that it alone need know what its other arguments mean. */
        size_t size = mcheck_usable_size(pointer);
        if (!(words[position] = other_allocator.calloc(1, size)))
            return NULL;
        memcpy(words[position], pointer, size);
        if (!(result = call_with(function, words)))
            return NULL;
    }
    /* These allocators let any of their functions release any block. */
    struct block block;
    release_from(pointer, block_find(pointer, false, &block) ? word_variant(block.word) : FAMILY_MALLOC,
                 SIZE_NOT_GIVEN, RETURN_POINT());
    return result;
}

#define WRAPPER(name, action, position)                                                                 \
    static any_function *original_##name;                                                               \
    static void *wrapped_##name(void *a, void *b, void *c, void *d, void *e, void *f)                   \
    {                                                                                                   \
        return dispatch(original_##name, (void *[MOST_ARGUMENTS]){a, b, c, d, e, f}, action, position); \
    }
PRIVATE_FUNCTIONS(WRAPPER)

void private_functions_wrap(void)
{
#define REDIRECTION(name, action, position) {#name, wrapped_##name},
#define FIND_ORIGINAL(name, action, position) original_##name = symbol_beside(other_allocator.malloc, #name);
    static const struct symbol_redirection redirections[] = {PRIVATE_FUNCTIONS(REDIRECTION)};
    if (calls_are_forwarded() || !other_allocator.malloc)
        return;
    PRIVATE_FUNCTIONS(FIND_ORIGINAL)
    symbol_redirect_exports(other_allocator.malloc, redirections, COUNT_OF(redirections));
}
