#include "libmcheck/rt/stack.h"

#include <string.h>

#include "libmcheck/rt/depot.h"
#include "libmcheck/rt/loader.h"
#include "libmcheck/rt/symbol.h"
#include "libmcheck/rt/unwinder.h"

/* A wrong hint is corrected once in this many misses.  That is soon enough to follow a program's phases,
 * and seldom enough that threads on different paths do not fight over the node's cache line. */
enum { MISSES_PER_CORRECTION = 16 };

static __thread uint8_t misses;

/* A frame on its way up a stack.  `link` is the link register if a signal interrupted it, or else 0. */
struct walk {
    struct caller frame;
    uintptr_t link;
};

static struct walk walk_from_signal(const ucontext_t *context)
{
    struct walk walk;
    walk.frame = machine_interrupted(context, &walk.link);
    walk.frame.ip++; /* like a return address, it now points past the start of its instruction */
    return walk;
}

/* One step by a rule of any kind. */
static bool step(struct walk *walk, struct stack_rule rule)
{
    uintptr_t link = walk->link;
    walk->link = 0;
    if (rule.kind == STACK_RULE_ODD)
        return unwinder_step(&walk->frame, link) && walk->frame.ip != 0;
    if (rule.kind != STACK_RULE_SIGNAL)
        return stack_step(&walk->frame, rule) && walk->frame.ip != 0;
    const ucontext_t *context = (const ucontext_t *)(walk->frame.sp + MACHINE_SIGNAL_CONTEXT_OFFSET);
    if (!stack_probe(walk->frame.sp, (uintptr_t)(&context->uc_mcontext + 1)))
        return false;
    *walk = walk_from_signal(context);
    return true;
}

HOT_INLINE struct stack_node *find_or_add(uint32_t inner, uintptr_t address)
{
    struct stack_node *node = depot_find(inner, address);
    return likely(node) ? node : depot_add(inner, address);
}

static NOINLINE struct stack_node *outer_after_miss(struct stack_node *node, uintptr_t address)
{
    struct stack_node *outer = depot_find(node->number, address);
    if (likely(outer) && ++misses % MISSES_PER_CORRECTION != 0)
        return outer;
    if (!outer)
        outer = depot_add(node->number, address);
    if (outer)
        __atomic_store_n(&node->likely_outer, (uintptr_t)outer, __ATOMIC_RELEASE);
    return outer;
}

HOT_INLINE struct stack_node *outer_node(struct stack_node *node, uintptr_t address)
{
    /* Acquire: pairs with the release in outer_after_miss. */
    struct stack_node *outer = (struct stack_node *)__atomic_load_n(&node->likely_outer, __ATOMIC_ACQUIRE);
    return likely(depot_node_address(outer) == address) ? outer : outer_after_miss(node, address);
}

/* Goes on from `node`, which is the frame of `walk`, for at most `more` frames. */
static NOINLINE uint32_t capture_rest(struct stack_node *node, struct walk walk, unsigned more)
{
    for (; more > 0 && step(&walk, node->rule); more--) {
        struct stack_node *outer = outer_node(node, walk.frame.ip);
        if (!outer)
            break;
        node = outer;
    }
    return node->number;
}

uint32_t stack_capture(struct caller caller, unsigned depth)
{
    struct stack_node *node = find_or_add(0, caller.ip);
    if (unlikely(!node))
        return 0;
    uintptr_t end = stack_known_end(caller.sp);
    for (; depth > 1; depth--) {
        if (unlikely(!stack_step_within(&caller, &node->rule, end)))
            return node->rule.kind == STACK_RULE_NONE
                       ? node->number
                       : capture_rest(node, (struct walk){caller, 0}, depth - 1);
        struct stack_node *outer = outer_node(node, caller.ip);
        if (unlikely(!outer))
            break;
        node = outer;
    }
    return node->number;
}

uint32_t stack_capture_signal(const ucontext_t *context, unsigned depth)
{
    struct walk walk = walk_from_signal(context);
    struct stack_node *node = find_or_add(0, walk.frame.ip);
    return node ? capture_rest(node, walk, depth > 0 ? depth - 1 : 0) : 0;
}

static unsigned collect(struct walk walk, struct stack_frame *frames, unsigned capacity)
{
    unsigned count = 0;
    while (count < capacity) {
        uintptr_t address = walk.frame.ip;
        const struct loaded_module *module = module_find(address - 1);
        frames[count++] = (struct stack_frame){address, module};
        const struct stack_node *known = depot_find(0, address);
        struct stack_rule rule;
        if (known)
            rule = known->rule;
        else if (!unwinder_ask(address, module, &rule))
            break;
        if (!step(&walk, rule))
            break;
    }
    return count;
}

unsigned stack_collect(struct caller caller, struct stack_frame *frames, unsigned capacity)
{
    return collect((struct walk){caller, 0}, frames, capacity);
}

unsigned stack_collect_signal(const ucontext_t *context, struct stack_frame *frames, unsigned capacity)
{
    return collect(walk_from_signal(context), frames, capacity);
}

/* NULL for 0, and for any other number not in use: a damaged heap may hold anything. */
static const struct stack_node *node_in_use(uint32_t number)
{
    /* Acquire: pairs with the release in the depot's new_node. */
    return number != 0 && number <= __atomic_load_n(&stack_depot.node_count, __ATOMIC_ACQUIRE)
               ? depot_node(number)
               : NULL;
}

static struct stack_frame frame_of(const struct stack_node *node)
{
    return (struct stack_frame){depot_node_address(node) & ~STACK_ADDRESS_RETIRED,
                                module_by_number(node->module)};
}

unsigned stack_frames(uint32_t stack, struct stack_frame *frames, unsigned capacity)
{
    unsigned depth = 0;
    for (const struct stack_node *node = node_in_use(stack); node; node = node_in_use(node->inner))
        depth++;
    unsigned position = depth;
    for (const struct stack_node *node = node_in_use(stack); node; node = node_in_use(node->inner))
        if (--position < capacity)
            frames[position] = frame_of(node);
    return depth < capacity ? depth : capacity;
}

/* FNV-1a. */
static uint64_t mix(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

uint64_t stack_fingerprint(uint32_t stack)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (const struct stack_node *node = node_in_use(stack); node; node = node_in_use(node->inner)) {
        struct stack_frame frame = frame_of(node);
        const char *name = frame.module ? module_name(frame.module) : "";
        uint64_t offset = frame.module ? frame.address - frame.module->bias : 0;
        hash = mix(mix(hash, name, strlen(name)), &offset, sizeof offset);
    }
    return hash != 0 ? hash : 1;
}

uint32_t stack_push(uint32_t inner, uintptr_t return_address)
{
    const struct stack_node *node = find_or_add(inner, return_address);
    return node ? node->number : 0;
}

struct stack_rule stack_outer_rule(uint32_t stack)
{
    const struct stack_node *node = node_in_use(stack);
    return node ? node->rule : (struct stack_rule){.kind = STACK_RULE_NONE};
}

int stack_dlclose(void *handle)
{
    static int (*next_dlclose)(void *);
    int (*real_dlclose)(void *) = __atomic_load_n(&next_dlclose, __ATOMIC_RELAXED);
    if (!real_dlclose) {
        real_dlclose = symbol_next("dlclose");
        if (!real_dlclose)
            return -1;
        __atomic_store_n(&next_dlclose, real_dlclose, __ATOMIC_RELAXED);
    }
    int result = loader_close(real_dlclose, handle);
    module_notice_unloads();
    depot_retire_unloaded();
    return result;
}

void stack_fork_prepare(void)
{
    unwinder_lock();
    depot_lock();
}

void stack_fork_parent(void)
{
    depot_unlock();
    unwinder_unlock();
}

void stack_fork_child(void)
{
    loader_fork_child();
    stack_fork_parent();
}
