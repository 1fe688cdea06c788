#include "libmcheck/rt/unwind/stack.h"

#include <dlfcn.h>
#include <string.h>

#include "libmcheck/rt/unwind/depot.h"
#include "libmcheck/rt/unwind/loader.h"
#include "libmcheck/rt/unwind/symbol.h"
#include "libmcheck/rt/unwind/unwinder.h"

/* Each node remembers the caller that it last had, which saves a walk the search of the index.  A wrong hint
 * is replaced only once in this many misses, so that threads on different paths do not fight over the node's
 * cache line. */
enum { MISSES_PER_CORRECTION = 16 };

static _Thread_local uint8_t misses;

/* The same hints for innermost frames, by a hash of the address. */
enum { FIRST_HINTS = 256 };
static uint64_t first_hints[FIRST_HINTS];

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

/* Moves to the calling frame, by a rule of any kind. */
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

static NOINLINE struct stack_node *find_after_miss(uint64_t *hint, uint32_t inner, uintptr_t address)
{
    struct stack_node *node = depot_find(inner, address);
    if (likely(node) && ++misses % MISSES_PER_CORRECTION != 0)
        return node;
    if (!node)
        node = depot_add(inner, address);
    /* Release: pairs with the acquires in the next two functions. */
    if (node)
        __atomic_store_n(hint, (uintptr_t)node, __ATOMIC_RELEASE);
    return node;
}

HOT_INLINE struct stack_node *first_node(uintptr_t address)
{
    uint64_t *hint = &first_hints[depot_hash(0, address) % FIRST_HINTS];
    struct stack_node *node = (struct stack_node *)__atomic_load_n(hint, __ATOMIC_ACQUIRE);
    return likely(node && depot_node_address(node) == address) ? node : find_after_miss(hint, 0, address);
}

HOT_INLINE struct stack_node *outer_node(struct stack_node *node, uintptr_t address)
{
    struct stack_node *outer = (struct stack_node *)__atomic_load_n(&node->likely_outer, __ATOMIC_ACQUIRE);
    if (unlikely(depot_node_address(outer) != address))
        return find_after_miss(&node->likely_outer, node->number, address);
    if (!outer)
        __builtin_unreachable(); /* lets the compiler drop the callers' test for NULL on this path */
    return outer;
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

/* The frame pointer in the frame of `node`, which lies at `sp` and was reached by SP rules alone. */
HOT_INLINE uintptr_t recover_bp(const struct stack_node *node, const uintptr_t *sp, uintptr_t first_bp)
{
    while (node->inner != 0) {
        node = depot_node(node->inner);
        sp -= node->rule.frame_words;
        if (node->rule.bp_below != 0)
            return sp[node->rule.return_word - node->rule.bp_below];
    }
    return first_bp;
}

/* As capture_rest, but quicker for as long as the rules are of the kinds SP and BP. */
static NOINLINE uint32_t capture_with_bp(struct stack_node *node, const uintptr_t *sp, uintptr_t first_bp,
                                         unsigned more)
{
    struct caller frame = {depot_node_address(node), (uintptr_t)sp, recover_bp(node, sp, first_bp)};
    uintptr_t end = stack_known_end(frame.sp);
    for (; more > 0 && node->rule.kind != STACK_RULE_NONE; more--) {
        if (unlikely(!stack_step_within(&frame, &node->rule, end)))
            return capture_rest(node, (struct walk){frame, 0}, more);
        struct stack_node *outer = outer_node(node, frame.ip);
        if (unlikely(!outer))
            break;
        node = outer;
    }
    return node->number;
}

/* Nearly every frame of optimised code is measured from the stack pointer, so this loop handles only those,
 * and does not track the frame pointer. */
uint32_t stack_capture_from(uintptr_t ip, uintptr_t first_sp, uintptr_t bp, unsigned depth)
{
    struct stack_node *node = first_node(ip);
    if (unlikely(!node))
        return 0;
    const uintptr_t *sp = (const uintptr_t *)first_sp, *end = (const uintptr_t *)stack_known_end(first_sp);
    for (unsigned more = depth > 0 ? depth - 1 : 0; more > 0; more--) {
        const uintptr_t *outer_sp = sp + node->rule.frame_words;
        if (unlikely(node->rule.kind != STACK_RULE_SP || outer_sp > end)) {
            if (node->rule.kind == STACK_RULE_NONE)
                break;
            return capture_with_bp(node, sp, bp, more);
        }
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no window holds address 0 */
        struct stack_node *outer = outer_node(node, machine_code_address(sp[node->rule.return_word]));
        if (unlikely(!outer))
            break;
        node = outer;
        sp = outer_sp;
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
        else if (!unwinder_find_rule(address, module, &rule))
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

uint32_t stack_of_one_frame(uintptr_t return_address)
{
    const struct stack_node *node = depot_find_any(0, return_address) ?: depot_add_unasked(return_address);
    return node ? node->number : 0;
}

struct stack_rule stack_outer_rule(uint32_t stack)
{
    const struct stack_node *node = node_in_use(stack);
    return node ? node->rule : (struct stack_rule){.kind = STACK_RULE_NONE};
}

const char *stacks_start(void)
{
    modules_start();
    return unwinder_start(false)
               ? NULL
               : "libunwind cannot be loaded, so each stack has one frame; install it for more";
}

int stack_dlclose(void *handle)
{
    __typeof__(&dlclose) real_dlclose = NEXT(dlclose);
    if (!real_dlclose)
        return -1;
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
