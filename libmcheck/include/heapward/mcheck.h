/* What libmcheck adds to <malloc.h> and <mcheck.h>.  libmcheck(7) is the overview, and each function has a
 * manual page.  Build with `pkg-config --cflags --libs libmcheck`.
 *
 * Structs only ever grow at the end, and enums gain values.  A function that fills in a struct takes its
 * size, writes exactly that many bytes, and zeroes any fields that the library is too old to know. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Memory contexts: mcheck_context_create(3).  One thread at a time may use a context.  free and realloc work
 * on its blocks, and realloc keeps a block in its context. */

typedef struct mcheck_context mcheck_context;

/* A context's name is cut to this many bytes, with its terminator. */
enum { MCHECK_NAME_SIZE = 32 };

/* `parent` may be NULL.  This and the four allocating functions return NULL and set errno on failure. */
mcheck_context *mcheck_context_create(const char *name, mcheck_context *parent);

/* Frees its blocks and deletes its children. */
void mcheck_context_reset(mcheck_context *context);

/* The same, and then the context itself is gone.  NULL is ignored. */
void mcheck_context_delete(mcheck_context *context);

const char *mcheck_context_name(const mcheck_context *context);

void *mcheck_context_alloc(mcheck_context *context, size_t size)
    __attribute__((__malloc__, __alloc_size__(2)));
void *mcheck_context_calloc(mcheck_context *context, size_t count, size_t size)
    __attribute__((__malloc__, __alloc_size__(2, 3)));
/* `alignment` is a power of two. */
void *mcheck_context_aligned_alloc(mcheck_context *context, size_t alignment, size_t size)
    __attribute__((__malloc__, __alloc_size__(3)));
char *mcheck_context_strdup(mcheck_context *context, const char *string) __attribute__((__malloc__));

enum mcheck_scope { MCHECK_CONTEXT_ALONE, MCHECK_WITH_DESCENDANTS };

struct mcheck_context_statistics {
    size_t blocks;          /* live */
    size_t requested_bytes; /* in those blocks */
    size_t held_bytes;      /* all the memory that is set aside for them */
    size_t children;        /* or all descendants, if they are in the scope */
};

void mcheck_context_get_statistics(const mcheck_context *context, enum mcheck_scope scope,
                                   struct mcheck_context_statistics *statistics, size_t size);

/* Questions about the heap: mcheck_find_block(3), mcheck_get_statistics(3). */

/* Names a recorded call stack for the life of the process.  0 is a stack that is not known. */
typedef uint32_t mcheck_stack;

/* Writes return addresses as backtrace(3) does, innermost first, and returns how many. */
size_t mcheck_stack_frames(mcheck_stack stack, void **frames, size_t capacity);

enum mcheck_block_state { MCHECK_NO_BLOCK, MCHECK_BLOCK_LIVE, MCHECK_BLOCK_FREED };

struct mcheck_block {
    void *address;
    size_t size; /* as requested */
    enum mcheck_block_state state;
    mcheck_stack allocated_at;
    mcheck_stack freed_at;
    char context[MCHECK_NAME_SIZE]; /* empty outside a context */
};

/* The block that holds `address`, which may be any value at all.  `block` may be NULL. */
enum mcheck_block_state mcheck_find_block(const void *address, struct mcheck_block *block, size_t size);

typedef int mcheck_block_visitor(const struct mcheck_block *block, void *data);

/* Visits the blocks that were live when it was called.  The visitor may allocate and free.  Returns the first
 * result that is not 0, and stops there; or -1 with errno set, if it could not start. */
int mcheck_walk_blocks(mcheck_block_visitor *visitor, void *data);

struct mcheck_statistics {
    size_t blocks;          /* live */
    size_t requested_bytes; /* in those blocks */
    size_t held_bytes;      /* taken from the kernel for blocks, and not given back */
    size_t arenas;
    size_t corrupt_arenas;
    size_t findings; /* distinct ones so far, leaks aside */
};

void mcheck_get_statistics(struct mcheck_statistics *statistics, size_t size);

/* Checks on request: mcheck_verify_heap(3). */

/* Reports damage as any other check does, and returns how many pieces of it there are. */
size_t mcheck_verify_heap(void);

/* Reports the blocks that nothing points to, one finding for each allocating stack, and returns how many
 * findings that is; or -1 if it could not check. */
int mcheck_check_leaks(void);

/* Findings: mcheck_set_finding_callback(3), libmcheck-findings(7). */

struct mcheck_finding {
    const char *kind;                 /* as in a report: "double-free" */
    void *address;                    /* the first bad byte, or the pointer that was passed */
    size_t length;                    /* bytes damaged, accessed or leaked; the size given in a mismatch */
    const struct mcheck_block *block; /* NULL if there is none */
    mcheck_stack stack;               /* where it was found */
    int at_access;                    /* 1 if `stack` is the misuse itself, 0 if that was found later */
};

enum mcheck_action {
    MCHECK_AS_CONFIGURED, /* halt or go on, as the options say */
    MCHECK_GO_ON          /* the program has dealt with it */
};

typedef enum mcheck_action mcheck_finding_callback(const struct mcheck_finding *finding, void *data);

/* Has each new finding passed to `callback` after its report, perhaps in a signal handler.  NULL ends that.
 */
void mcheck_set_finding_callback(mcheck_finding_callback *callback, void *data);

/* For the program to define, in the syntax of MCHECK_OPTIONS, which overrides it:
 *
 *     const char mcheck_default_options[] = "level=full:detect_leaks=1";
 */
extern const char mcheck_default_options[];

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
