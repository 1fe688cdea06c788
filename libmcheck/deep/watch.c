#include "libmcheck/deep/watch.h"

#include "libmcheck/alloc/access.h"
#include "libmcheck/report/report.h"
#include "libmcheck/rt/os/machine_context.h"
#include "libmcheck/rt/os/machine_step.h"
#include "libmcheck/rt/unwind/stack.h"
#include "libmcheck/rt/unwind/symbol.h"

#include <string.h>

/* A page has one place in the table, and goes unwatched if another holds it.  The number is prime, and small
 * enough for the kernel's limit on mappings. */
enum { WATCHES = 8191, PAGES_AN_INSTRUCTION = 4 };

struct watch {
    char *page; /* NULL if this place is free */
    char *block;
    size_t size;
    size_t offset;  /* of the byte; NO_OFFSET if it is the end that is watched */
    uint64_t stack; /* for the end */
    bool is_over;   /* the page is open for good, but a thread may have faulted just before */
};

static struct watch *watches;
static const struct suspect_list *suspects;
static bool is_held;

static _Thread_local struct {
    char *pages[PAGES_AN_INSTRUCTION]; /* that are open for the instruction */
    unsigned count;
    signal_mask mask; /* the program's */
} step;

/* Not a lock with a rank: a fault can come under any of those.  Its holder takes no other. */
static signal_mask hold(void)
{
    signal_mask mask = signals_block_all();
    while (__atomic_exchange_n(&is_held, true, __ATOMIC_ACQUIRE)) /* pairs with release */
        os_nap();
    return mask;
}

static void release(signal_mask mask)
{
    __atomic_store_n(&is_held, false, __ATOMIC_RELEASE);
    signals_restore(mask);
}

bool watch_start(void)
{
    watches = MACHINE_CAN_STEP ? os_map_internal(WATCHES * sizeof *watches) : NULL;
    return watches != NULL;
}

void watch_after_fork(void)
{
    is_held = false;
}

static char *page_of(const void *address)
{
    return (char *)align_down((uintptr_t)address, root.page_size);
}

static struct watch *place_of(const char *page)
{
    return &watches[(uintptr_t)page / root.page_size % WATCHES];
}

/* Unless the table is held, the answer is only a hint. */
static struct watch *find(const char *page)
{
    return watches && page && __atomic_load_n(&place_of(page)->page, __ATOMIC_RELAXED) == page
               ? place_of(page)
               : NULL;
}

static void set_open(char *page, bool open)
{
    os_protect(page, root.page_size, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static void finish(struct watch *watch)
{
    watch->is_over = true;
    set_open(watch->page, true);
}

static void add(struct watch watch)
{
    const struct span *span = page_map_find(watch.block);
    if (!watches || !span || span->kind != SPAN_GUARDED)
        return;
    signal_mask mask = hold();
    if (!place_of(watch.page)->page) {
        *place_of(watch.page) = watch;
        set_open(watch.page, false);
    }
    release(mask);
}

void watch_byte(char *block, size_t size, size_t offset)
{
    if (offset < size)
        add((struct watch){page_of(block + offset), block, size, .offset = offset});
}

void watch_end(char *block, size_t size, uint64_t stack, const struct suspect_list *list)
{
    suspects = list;
    add((struct watch){page_of(block + size - 1), block, size, NO_OFFSET, .stack = stack});
}

size_t watch_remove(void *pointer)
{
    struct block block;
    size_t offset = NO_OFFSET;
    if (!watches || !block_find(pointer, false, &block) || block.span->kind != SPAN_GUARDED)
        return offset;
    for (char *page = page_of(pointer); page < block.address + block.size; page += root.page_size) {
        struct watch *watch = find(page);
        if (!watch)
            continue;
        signal_mask mask = hold();
        offset = watch->is_over ? NO_OFFSET : watch->offset;
        finish(watch);
        watch->page = NULL;
        release(mask);
    }
    return offset;
}

void watch_remove_all(void)
{
    if (!watches)
        return;
    signal_mask mask = hold();
    for (struct watch *watch = watches; watch < watches + WATCHES; watch++)
        if (watch->page)
            finish(watch);
    release(mask);
}

/* A run of bytes in a block. */
struct extent {
    const char *start;
    size_t length;
};

static bool is_unwritten(const char *byte)
{
    return (uint8_t)*byte == WATCHED_FILL;
}

/* The unwritten bytes around the watched one that lie in `read`.  The page is open. */
static struct extent unwritten_part(const struct watch *watch, struct extent read)
{
    const char *start = watch->block + watch->offset, *end = start;
    if ((size_t)(start - read.start) >= read.length || !is_unwritten(start))
        return (struct extent){0};
    while (start > read.start && start > watch->block && is_unwritten(start - 1))
        start--;
    while (end < read.start + read.length && end < watch->block + watch->size && is_unwritten(end))
        end++;
    return (struct extent){start, (size_t)(end - start)};
}

static void report(enum finding_kind kind, struct extent bytes, enum access access, const char *function,
                   const struct witness *witness)
{
    struct call call;
    if (!call_enter(&call, witness->caller, function ? MOMENT_STRING_CALL : MOMENT_FAULT))
        return;
    bool explained = access_explain(&call, bytes.start);
    call_leave(&call);
    if (!explained)
        return;
    call.finding.kind = (uint8_t)kind;
    call.finding.access = (uint8_t)access;
    call.finding.length = bytes.length;
    if (function)
        memcpy(call.finding.function, function, min_size(strlen(function), FINDING_NAME_SIZE - 1));
    report_finding(&call.finding, witness);
}

static bool is_suspected(const struct watch *watch, const ucontext_t *context)
{
    uint64_t instruction = stack_fingerprint(stack_capture_signal(context, 1));
    for (size_t i = 0; i < min_size(suspects->count, MOST_LISTED); i++) {
        const struct suspect *suspect = &suspects->suspects[i];
        if (suspect->stack == watch->stack && suspect->size == watch->size &&
            suspect->instruction == instruction)
            return true;
    }
    return false;
}

/* A whole aligned word may be read for the sake of its first bytes, and libc reads any that is on the page.
 */
static bool overruns(const struct watch *watch, struct extent touched, const ucontext_t *context)
{
    const char *end = watch->block + watch->size;
    uintptr_t link;
    bool in_libc = symbol_is_libcs((const void *)machine_interrupted(context, &link).ip);
    if (touched.start >= end)
        return !(in_libc && touched.length >= MIN_ALIGNMENT);
    return touched.start + touched.length > end &&
           (machine_fault_is_write(context) ||
            (!in_libc && !is_aligned((uintptr_t)touched.start, touched.length)));
}

static void close_again(struct watch *watch)
{
    watch->is_over |= watch->offset != NO_OFFSET && !is_unwritten(watch->block + watch->offset);
    if (!watch->is_over)
        set_open(watch->page, false);
}

/* Returns how many pages that is. */
static size_t set_all_open(bool open)
{
    size_t count = 0;
    signal_mask mask = hold();
    for (struct watch *watch = watches; watch < watches + WATCHES; watch++) {
        if (!watch->page || watch->is_over)
            continue;
        set_open(watch->page, true);
        if (!open)
            close_again(watch);
        count++;
    }
    release(mask);
    return count;
}

bool watch_suspend(void)
{
    return watches && set_all_open(true) > 0;
}

void watch_resume(void)
{
    set_all_open(false);
}

static void begin_step(char *page, ucontext_t *context)
{
    signal_mask *mask = (signal_mask *)&context->uc_sigmask;
    if (step.count == 0)
        step.mask = *mask;
    if (step.count < PAGES_AN_INSTRUCTION)
        step.pages[step.count++] = page;
    *mask = (*mask | ASYNCHRONOUS_SIGNALS) & ~SIGNAL_BIT(SIGTRAP);
    machine_set_stepping(context, true);
}

static void end_step(ucontext_t *context)
{
    signal_mask mask = hold();
    while (step.count > 0) {
        struct watch *watch = find(step.pages[--step.count]);
        if (!watch || watch->is_over)
            continue;
        set_open(watch->page, true); /* another thread may have closed it */
        close_again(watch);
    }
    release(mask);
    *(signal_mask *)&context->uc_sigmask = step.mask;
    machine_set_stepping(context, false);
}

static bool take_fault(const char *address, ucontext_t *context)
{
    struct memory_access access = machine_access(context);
    struct extent touched = {address, access.width}, unwritten = {0};
    signal_mask mask = hold();
    struct watch *found = find(page_of(address)), watch = found ? *found : (struct watch){0};
    if (found && !watch.is_over) {
        set_open(watch.page, true);
        if (watch.offset != NO_OFFSET && !access.only_stores)
            unwritten = unwritten_part(&watch, touched);
        found->is_over = unwritten.length > 0;
        begin_step(watch.page, context);
    }
    release(mask);

    struct witness witness = {.signal = context};
    if (unwritten.length > 0) {
        report(FINDING_UNINITIALIZED, unwritten, ACCESS_READ, NULL, &witness);
    } else if (found && watch.offset == NO_OFFSET && overruns(&watch, touched, context) &&
               is_suspected(&watch, context)) {
        touched.start = address > watch.block + watch.size ? address : watch.block + watch.size;
        report(FINDING_OVERFLOW, touched, machine_fault_is_write(context) ? ACCESS_WRITE : ACCESS_READ, NULL,
               &witness);
    }
    return found != NULL;
}

bool watch_takes_signal(const siginfo_t *info, ucontext_t *context)
{
    if (info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR && find(page_of(info->si_addr)))
        return take_fault(info->si_addr, context);
    if (step.count == 0)
        return false;
    end_step(context); /* also if the instruction has faulted for another reason */
    return info->si_signo == SIGTRAP;
}

void watch_sent(const char *bytes, size_t length, const char *function, const struct caller *caller)
{
    if (!watches || !page_map_find(bytes))
        return;
    for (char *page = page_of(bytes); page < bytes + length; page += root.page_size) {
        struct watch *watch = find(page);
        if (!watch || watch->is_over)
            continue;
        /* The call must not fail, and nothing tells us when it is over. */
        signal_mask mask = hold();
        finish(watch);
        struct extent unwritten = watch->offset != NO_OFFSET
                                      ? unwritten_part(watch, (struct extent){bytes, length})
                                      : (struct extent){0};
        release(mask);
        if (unwritten.length > 0)
            report(FINDING_UNINITIALIZED, unwritten, ACCESS_READ, function,
                   &(struct witness){.caller = *caller});
    }
}
