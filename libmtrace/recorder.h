/* What an interposed function does around its call of the next allocator.  The usual case, in which every
 * call goes into the trace file and nowhere else, is inline; one gate sends all others down a general path.
 */
#pragma once

#include "libmcheck/rt/unwind/stack.h"
#include "libmtrace/definitions.h"
#include "libmtrace/options.h"
#include "libmtrace/stream.h"

#define RETURN_ADDRESS() machine_code_address((uintptr_t)__builtin_return_address(0))

/* How calls are recorded in this process.  The gate is the byte that holds it. */
enum gate {
    GATE_UNSTARTED, /* also in a forked child: the gate's page is wiped by fork */
    GATE_PLAIN,     /* every call goes into the trace file, and nowhere else */
    GATE_GENERAL,   /* calls are sampled, or also logged as text, or the trace is cut */
};

/* Whether this thread is inside a call, and the gate as it was when that began. */
enum call_state {
    CALL_NONE,
    CALL_PLAIN,
    CALL_GENERAL,
};

extern HIDDEN uint8_t *recorder_gate;
extern HIDDEN __thread uint8_t call_state;

/* So that operator new can tell whether the next one passed the request on to malloc. */
extern HIDDEN __thread void *last_allocated;

/* A release whose outcome is known only once the allocator has returned. */
struct pending_release {
    void *block;
    uint64_t moment;
    bool is_recorded, holds_text_log;
};

void recorder_start(void);

/* Sets the gate again, after the trace has been cut, or the text log opened or closed. */
void recorder_review(void);

/* Around fork. */
void recorder_fork_prepare(void);
void recorder_fork_parent(void);
void recorder_fork_child(void);

void recorder_exit(void);

void general_allocation(enum trace_function function, void *block, size_t size, size_t alignment,
                        struct caller caller);
void general_release(enum trace_release how, void *block, uintptr_t return_address);
struct pending_release general_prepare(void *block);
void general_resized(struct pending_release old, void *block, size_t size, struct caller caller);

/* False for a call that the allocator or we make ourselves, which is passed on unrecorded. */
HOT_INLINE bool call_begin(void)
{
    if (unlikely(call_state != CALL_NONE))
        return false;
    call_state = CALL_PLAIN;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* Acquire: pairs with the release in recorder_review, after start-up. */
    if (unlikely(__atomic_load_n(__atomic_load_n(&recorder_gate, __ATOMIC_RELAXED), __ATOMIC_ACQUIRE) !=
                 GATE_PLAIN))
        recorder_start();
    return true;
}

HOT_INLINE void call_end(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    call_state = CALL_NONE;
}

HOT_INLINE void write_allocation(enum trace_function function, void *block, size_t size, size_t alignment,
                                 struct caller caller)
{
    uint32_t stack =
        likely(trace_options.depth != 0) ? stack_capture(caller, (unsigned)trace_options.depth) : 0;
    if (unlikely(!stack_is_defined(stack)) && !define_stack(stack))
        stack = 0;
    if (unlikely(!stream_allocation(function, block, size, alignment, stack)) && call_state == CALL_PLAIN)
        recorder_review();
}

/* Ends the call, and returns `block`. */
HOT_INLINE void *call_allocated(enum trace_function function, void *block, size_t size, size_t alignment,
                                struct caller caller)
{
    if (likely(call_state == CALL_PLAIN))
        write_allocation(function, block, size, alignment, caller);
    else
        general_allocation(function, block, size, alignment, caller);
    last_allocated = block;
    call_end();
    return block;
}

/* Comes before the allocator is called. */
HOT_INLINE void call_releases(enum trace_release how, void *block, uintptr_t return_address)
{
    if (likely(call_state == CALL_PLAIN))
        stream_release(how, block, 0);
    else
        general_release(how, block, return_address);
}

/* The two halves of a realloc of a block: before the allocator is called, and after, which ends the call. */
HOT_INLINE struct pending_release call_resizes(void *block)
{
    if (likely(call_state == CALL_PLAIN))
        return (struct pending_release){.block = block, .moment = stream_moment(), .is_recorded = true};
    return general_prepare(block);
}

HOT_INLINE void *call_resized(struct pending_release old, void *block, size_t size, struct caller caller)
{
    if (likely(call_state == CALL_PLAIN && block)) {
        stream_release(TRACE_RESIZE, old.block, old.moment);
        write_allocation(TRACE_REALLOC, block, size, 0, caller);
    } else {
        general_resized(old, block, size, caller);
    }
    call_end();
    return block;
}
