/* Ties threads to their arenas and tcaches, and works out which were inside malloc: the half-made changes
 * of such a thread are not damage. */
#include <signal.h>
#include <string.h>

#include "cli/heaps/glibc/state.h"

enum {
    TLS_REACH = 1 << 20, /* how far from the thread pointer glibc's variables may be */
    TLS_NEIGHBOURS = 8,  /* words between its pointers to the arena and to the tcache */
    THREADS_SEARCHED = 16,
    STATIC_FUNCTIONS = 24 << 10, /* malloc's unexported code, which lies before the exported */
    MALLOC_CODE_LIMIT = 128 << 10,
};

static uint64_t tls_word(const struct glibc *glibc, const struct thread *thread, int64_t offset)
{
    uint64_t word;
    if (thread->thread_pointer == 0 ||
        !target_word(glibc->target, thread->thread_pointer + (uint64_t)offset, &word))
        return 0;
    return word;
}

static struct arena *arena_in_tls(const struct glibc *glibc, const struct thread *thread, int64_t offset)
{
    return g_hash_table_lookup(glibc->arena_places, GSIZE_TO_POINTER(tls_word(glibc, thread, offset)));
}

/* Thread-local variables lie below the thread pointer on x86-64, and above it on AArch64.  Each is at the
 * same offset in every thread.  Returns that of the thread's arena, or 0. */
static int64_t find_arena_offset(const struct glibc *glibc)
{
    const struct target *target = glibc->target;
    int64_t step = target->machine == MACHINE_X86_64 ? -(int64_t)sizeof(uint64_t) : (int64_t)sizeof(uint64_t);
    for (int64_t offset = step; ABS(offset) < TLS_REACH; offset += step) {
        for (size_t i = 0; i < MIN(target->thread_count, THREADS_SEARCHED); i++)
            if (arena_in_tls(glibc, &target->threads[i], offset))
                return offset;
    }
    return 0;
}

static const struct tcache_shape *shape_of_block(const struct glibc *glibc, uint64_t block)
{
    const struct run *run = glibc_run_at(glibc, block);
    const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, block - CHUNK_HEADER);
    return run && run->arena && header ? glibc_tcache_shape(chunk_size(header->size)) : NULL;
}

/* The variable near the arena's that, in the most threads, points to a block of a tcache's size. */
static int64_t find_tcache_offset(struct glibc *glibc, int64_t arena_offset)
{
    int64_t best = 0;
    size_t best_votes = 0;
    for (int64_t word = -TLS_NEIGHBOURS; word <= TLS_NEIGHBOURS; word++) {
        int64_t offset = arena_offset + word * (int64_t)sizeof(uint64_t);
        const struct tcache_shape *shape = NULL;
        size_t votes = 0;
        for (size_t i = 0; i < glibc->target->thread_count; i++) {
            const struct tcache_shape *own =
                shape_of_block(glibc, tls_word(glibc, &glibc->target->threads[i], offset));
            shape = shape ? shape : own;
            votes += own && own == shape;
        }
        if (votes > best_votes ||
            (votes > 0 && votes == best_votes && ABS(offset - arena_offset) < ABS(best - arena_offset))) {
            best = offset;
            best_votes = votes;
            glibc->traits.tcache = shape;
        }
    }
    return best;
}

/* Before 2.42 a thread's first chunk is its tcache.  That finds most of those that no thread leads to. */
static void adopt_first_chunks(struct glibc *glibc, bool even_if_empty)
{
    for (guint i = 0; i < glibc->runs->len; i++) {
        const struct run *run = run_number(glibc, i);
        const struct chunk_header *header = GLIBC_VIEW(glibc, struct chunk_header, run->first);
        if (run->arena && header)
            glibc_adopt_tcache(glibc, run->first, chunk_size(header->size), even_if_empty);
    }
}

void glibc_find_owners(struct glibc *glibc)
{
    int64_t arena_offset = find_arena_offset(glibc);
    int64_t tcache_offset = arena_offset ? find_tcache_offset(glibc, arena_offset) : 0;
    for (size_t i = 0; i < glibc->target->thread_count; i++) {
        struct owner owner = {.thread = &glibc->target->threads[i]};
        owner.arena = arena_offset ? arena_in_tls(glibc, owner.thread, arena_offset) : NULL;
        uint64_t tcache = tcache_offset ? tls_word(glibc, owner.thread, tcache_offset) : 0;
        const struct run *run = glibc_run_at(glibc, tcache);
        if (run && run->arena && is_aligned(tcache, CHUNK_ALIGNMENT) &&
            g_hash_table_add(glibc->tcaches, GSIZE_TO_POINTER(tcache)))
            owner.tcache = tcache;
        g_array_append_val(glibc->owners, owner);
    }
    adopt_first_chunks(glibc, arena_offset == 0 || !glibc->target->complete);
}

static struct range find_malloc_code(const struct glibc *glibc)
{
    static const char *const names[] = {"malloc",   "free",           "realloc",     "calloc",
                                        "memalign", "posix_memalign", "malloc_trim", "mallopt"};
    const struct target_module *module = glibc_module(glibc);
    struct range code = {UINT64_MAX, 0};
    for (size_t i = 0; module && i < COUNT_OF(names); i++) {
        struct global function;
        if (target_find_global(glibc->target, module, names[i], &function)) {
            code.start = MIN(code.start, excess_over(function.address, STATIC_FUNCTIONS));
            code.end = MAX(code.end, function.address + function.size);
        }
    }
    return code.start < code.end && code.end - code.start < MALLOC_CODE_LIMIT ? code : (struct range){0};
}

static bool is_in_system_call(const struct glibc *glibc, const struct thread *thread)
{
    static const uint8_t x86_64[] = {0x0f, 0x05}, aarch64[] = {0x01, 0x00, 0x00, 0xd4};
    const uint8_t *instruction = glibc->target->machine == MACHINE_X86_64 ? x86_64 : aarch64;
    size_t size = instruction == x86_64 ? sizeof x86_64 : sizeof aarch64;
    const void *code = target_bytes(glibc->target, thread->pc - size, size);
    return code && memcmp(code, instruction, size) == 0;
}

bool glibc_is_malloc_code(const struct glibc *glibc, uint64_t pc)
{
    return pc >= glibc->malloc_code.start && pc < glibc->malloc_code.end;
}

/* Errs towards yes: without symbols, any code of the module that holds the arena may be malloc's. */
bool glibc_thread_in_malloc(const struct glibc *glibc, const struct thread *thread)
{
    bool took_signal = thread == glibc->target->threads && glibc->target->signal.number != 0;
    if (took_signal && glibc->died_in_malloc)
        return false;
    if (glibc->malloc_code.end == 0) {
        const struct target_module *module = glibc_module(glibc);
        if (took_signal && glibc->target->signal.code == SI_TKILL)
            return false;
        return !is_in_system_call(glibc, thread) &&
               (!module || target_module_at(glibc->target, thread->pc) == module);
    }
    size_t count;
    const struct call *calls = target_calls(glibc->target, thread, &count);
    for (size_t i = 0; i < count; i++)
        if (glibc_is_malloc_code(glibc, calls[i].pc))
            return true;
    return false;
}

bool glibc_any_thread_in_malloc(struct glibc *glibc)
{
    const struct target *target = glibc->target;
    while (glibc->threads_outside < target->thread_count &&
           !glibc_thread_in_malloc(glibc, &target->threads[glibc->threads_outside]))
        glibc->threads_outside++;
    return glibc->threads_outside < target->thread_count;
}

void glibc_find_malloc_code(struct glibc *glibc)
{
    const struct target *target = glibc->target;
    glibc->malloc_code = find_malloc_code(glibc);
    struct fault fault;
    glibc->died_in_malloc = glibc_complaint_kind(glibc->heap->abort_message) != FINDING_NONE;
    if (target_fault(target, &fault)) {
        glibc->heap->crash.is_in_allocator = glibc_is_malloc_code(glibc, fault.state.pc);
        glibc->died_in_malloc |= glibc->malloc_code.end == 0 || glibc->heap->crash.is_in_allocator;
    }
}

/* A thread that died in malloc still holds its lock.  A held lock then means a change in progress only if
 * another thread is inside malloc, and uses that arena. */
static bool is_used_by_survivor(const struct glibc *glibc, const struct arena *arena)
{
    if (glibc->target->thread_count == 0 || owner_number(glibc, 0)->arena == arena)
        return false;
    for (size_t i = 1; i < glibc->target->thread_count; i++) {
        const struct owner *owner = owner_number(glibc, i);
        if (owner->arena == arena && glibc_thread_in_malloc(glibc, owner->thread))
            return true;
    }
    return false;
}

bool glibc_arena_is_busy(struct glibc *glibc, const struct arena *arena)
{
    if (arena->head && arena->head->lock != 0)
        return !glibc->died_in_malloc || is_used_by_survivor(glibc, arena);
    /* A process that has only ever had one thread takes no locks, and a new arena is listed first. */
    bool lock_tells = arena->head && arena->listed && glibc->target->thread_count > 1;
    return !lock_tells && glibc_any_thread_in_malloc(glibc);
}
