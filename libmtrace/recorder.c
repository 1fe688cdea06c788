#include "libmtrace/recorder.h"

#include <sys/mman.h>

#include "libmcheck/rt/unwind/symbol.h"
#include "libmtrace/file.h"
#include "libmtrace/next.h"
#include "libmtrace/sampler.h"
#include "libmtrace/text_log.h"

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

static uint8_t first_gate;
uint8_t *recorder_gate = &first_gate;
__thread uint8_t call_state;
__thread void *last_allocated;

static struct lock start_lock;
static bool has_started;
static __thread uint8_t state_before_fork;

static enum gate gate(void)
{
    return __atomic_load_n(__atomic_load_n(&recorder_gate, __ATOMIC_RELAXED), __ATOMIC_ACQUIRE);
}

static void open_gate(void)
{
    bool plain = !trace_file_is_cut() && trace_options.sample_bytes == 0 && !text_log_is_open();
    __atomic_store_n(recorder_gate, plain ? GATE_PLAIN : GATE_GENERAL, __ATOMIC_RELEASE);
}

/* A child made by clone or _Fork runs no fork handlers, yet must not write into its parent's trace. */
static void move_gate_to_wiped_page(void)
{
    size_t page = os_page_size();
    void *memory = os_map_internal(2 * page);
    uint8_t *wiped = (uint8_t *)align_up((uintptr_t)memory, page);
    if (memory && os_advise(wiped, page, MADV_WIPEONFORK))
        __atomic_store_n(&recorder_gate, wiped, __ATOMIC_RELAXED);
}

static void start_image(void)
{
    bool forked = has_started;
    if (!forked) {
        next_find();
        if (!symbol_libc_comes_first()) /* or the few calls that reach us would make a misleading trace */
            trace_options_load();
        move_gate_to_wiped_page();
        has_started = true;
    }
    streams_forget();
    definitions_forget();
    sampler_reset();
    if (trace_options.output[0])
        trace_file_create(forked);
    open_gate();
}

void recorder_start(void)
{
    if (gate() == GATE_UNSTARTED) {
        lock(&start_lock, RANK_START);
        if (gate() == GATE_UNSTARTED)
            start_image();
        unlock(&start_lock, RANK_START);
    }
    if (gate() == GATE_GENERAL)
        call_state = CALL_GENERAL;
}

void recorder_review(void)
{
    lock(&start_lock, RANK_START);
    if (gate() != GATE_UNSTARTED)
        open_gate();
    unlock(&start_lock, RANK_START);
}

void recorder_exit(void)
{
    /* A forked child that never allocated has no file. */
    if (gate() == GATE_UNSTARTED || !call_begin())
        return;
    lock(&trace_lock, RANK_TRACE);
    trace_file_exit();
    unlock(&trace_lock, RANK_TRACE);
    call_end();
}

void recorder_fork_prepare(void)
{
    state_before_fork = call_state;
    call_state = CALL_GENERAL; /* whatever allocates inside our locks goes unrecorded */
    lock(&start_lock, RANK_START);
    text_log_hold();
    lock(&trace_lock, RANK_TRACE);
    stack_fork_prepare();
}

static void unlock_after_fork(void)
{
    unlock(&trace_lock, RANK_TRACE);
    text_log_release();
    unlock(&start_lock, RANK_START);
    call_state = state_before_fork;
}

void recorder_fork_parent(void)
{
    stack_fork_parent();
    unlock_after_fork();
}

void recorder_fork_child(void)
{
    *recorder_gate = GATE_UNSTARTED;
    stack_fork_child();
    unlock_after_fork();
}

static void write_if_drawn(enum trace_function function, void *block, size_t size, size_t alignment,
                           struct caller caller)
{
    if (trace_options.sample_bytes != 0 && !(block && sampler_draws(size)))
        return;
    if (trace_file_is_cut())
        return;
    if (trace_options.sample_bytes != 0)
        sampler_remember(block);
    write_allocation(function, block, size, alignment, caller);
}

static bool was_recorded(void *block)
{
    return (trace_options.sample_bytes == 0 || sampler_forget(block)) && !trace_file_is_cut();
}

void general_allocation(enum trace_function function, void *block, size_t size, size_t alignment,
                        struct caller caller)
{
    if (text_log_is_open())
        text_log_line('+', caller.ip, block, size);
    write_if_drawn(function, block, size, alignment, caller);
}

void general_release(enum trace_release how, void *block, uintptr_t return_address)
{
    if (text_log_is_open())
        text_log_line('-', return_address, block, 0);
    if (was_recorded(block))
        stream_release(how, block, 0);
}

struct pending_release general_prepare(void *block)
{
    struct pending_release old = {.block = block, .holds_text_log = text_log_is_open()};
    if (old.holds_text_log)
        text_log_hold();
    old.is_recorded = was_recorded(block);
    old.moment = old.is_recorded ? stream_moment() : 0;
    return old;
}

static void log_resize(const void *old, const void *block, size_t size, uintptr_t return_address)
{
    if (block) {
        text_log_line('<', return_address, old, 0);
        text_log_line('>', return_address, block, size);
    } else {
        text_log_line(size == 0 ? '-' : '!', return_address, old, size);
    }
}

void general_resized(struct pending_release old, void *block, size_t size, struct caller caller)
{
    if (old.holds_text_log) {
        log_resize(old.block, block, size, caller.ip);
        text_log_release();
    }
    bool failed = !block && size != 0, sampling = trace_options.sample_bytes != 0;
    /* Under sampling the new block may not be drawn, so the two halves stand alone. */
    enum trace_release how = !block ? TRACE_REALLOC_TO_ZERO : sampling ? TRACE_FREE : TRACE_RESIZE;
    if (old.is_recorded && !failed)
        stream_release(how, old.block, old.moment);
    else if (old.is_recorded && sampling)
        sampler_remember(old.block);
    if (block || failed)
        write_if_drawn(TRACE_REALLOC, block, size, 0, caller);
}
