#include "libmcheck/format/crash.h"

#include "libmcheck/format/describe.h"
#include "libmcheck/format/pattern.h"

#include <string.h>

enum {
    FIELD_REACH = 4096,     /* how far from a pointer the field that it leads to may be */
    LOOK_BEHIND = 64,       /* bytes of code in which to look for the load of a bad pointer */
    LOADS_TRACED = 3,       /* as in `a->b->c`, through one register */
    STACK_SEARCHED = 512,   /* bytes above the stack pointer */
    ARGUMENT_REGISTERS = 8, /* these, from the first, include those that pass pointers to a function */
    LARGEST_FRAME = 16 << 20,
    BLOCK_SEARCHED = 512, /* bytes from a pointer into a block, in which to look for the bad value */
};

_Static_assert((int)FILL_SIZE == PATTERN_SIZE, "libmcheck passes its own patterns");

#define WORD sizeof(uint64_t)

struct inquiry {
    const struct crash_state *state;
    const struct crash_view *view;
    struct crash_explanation result;
    bool has_address;
    uint64_t address; /* that faulted, from the kernel or else from the instruction */
    bool is_int;      /* the bad value is four bytes of a fill */
    bool is_sum;      /* the address is one register plus another, unscaled */
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static bool read_word(const struct crash_view *view, uint64_t address, uint64_t *word)
{
    const void *bytes = view->read(view->context, address, WORD);
    if (bytes)
        memcpy(word, bytes, WORD);
    return bytes != NULL;
}

static uint64_t register_value(const struct crash_state *state, unsigned number)
{
    return number < MAX_REGISTERS ? state->registers[number] : 0;
}

static uint64_t operand_address(const struct crash_state *state, const struct operand *operand, uint64_t base)
{
    return base + (register_value(state, operand->index) << operand->shift) + (uint64_t)operand->displacement;
}

static bool is_canonical(uint64_t address)
{
    return (address + (UINT64_C(1) << 47)) >> 48 == 0;
}

static bool holds(const struct block_record *block, uint64_t address)
{
    return address - block->address < block->size;
}

/* The poison differs from the canary only under MALLOC_PERTURB_, which has its own fill for new blocks.  At
 * the fast level a new block keeps the poison that its slot had. */
void crash_junk_of(const struct patterns *patterns, unsigned level, uint8_t junk[FILL_SIZE])
{
    bool is_perturbed = memcmp(patterns->poison, patterns->canary, FILL_SIZE) != 0;
    for (size_t i = 0; i < FILL_SIZE; i++)
        junk[i] = is_perturbed ? (uint8_t)~patterns->poison[i] : patterns->poison[i];
    if (!is_perturbed && level != LEVEL_FAST)
        pattern_junk(patterns->canary, junk);
}

static bool is_widened_int(uint64_t value)
{
    return value == (uint32_t)value || (int64_t)value == (int32_t)value;
}

bool crash_is_pattern(const uint8_t *pattern, uint64_t value)
{
    bool is_int = is_widened_int(value);
    size_t width = is_int ? sizeof(uint32_t) : WORD;
    for (size_t offset = 0; pattern && offset < FILL_SIZE; offset += width) {
        uint64_t part = 0;
        memcpy(&part, pattern + offset, width);
        if (part != 0 && (uint32_t)part != UINT32_MAX &&
            (is_int ? part == (uint32_t)value : distance(part, value) < FIELD_REACH))
            return true;
    }
    return false;
}

/* What a value says by itself, with no block in sight that holds it. */
static enum crash_cause explain_pattern(const struct crash_view *view, uint64_t pointer)
{
    bool poison = crash_is_pattern(view->poison, pointer), canary = crash_is_pattern(view->canary, pointer);
    bool junk = crash_is_pattern(view->junk, pointer);
    if (poison + canary + junk > 1)
        return CRASH_POISON;
    return poison   ? CRASH_POINTER_FROM_FREED_BLOCK
           : canary ? CRASH_POINTER_FROM_OUT_OF_BOUNDS
           : junk   ? CRASH_JUNK
                    : CRASH_UNEXPLAINED;
}

static bool is_fill(const struct crash_view *view, uint64_t value)
{
    return explain_pattern(view, value) != CRASH_UNEXPLAINED;
}

/* What it would mean if the bad pointer had been read from `address`.  With `is_certain` we saw it read;
 * otherwise only a value that the allocator wrote counts, as the program may have copied its own before free.
 */
static enum crash_cause judge_source(const struct inquiry *inquiry, uint64_t address,
                                     const struct crash_block *block, bool is_certain)
{
    const struct crash_view *view = inquiry->view;
    uint64_t word, pointer = inquiry->result.pointer;
    if (!read_word(view, address, &word))
        return CRASH_UNEXPLAINED;
    if (inquiry->is_int && (uint32_t)word == (uint32_t)pointer)
        word = pointer;
    if (distance(word, pointer) >= (is_certain ? 1 : FIELD_REACH))
        return CRASH_UNEXPLAINED;
    if (!holds(&block->record, address))
        return block->record.state == BLOCK_LIVE && crash_is_pattern(view->canary, word)
                   ? CRASH_POINTER_FROM_OUT_OF_BOUNDS
                   : CRASH_UNEXPLAINED;
    if (block->record.state == BLOCK_LIVE)
        return crash_is_pattern(view->junk, word) ? CRASH_JUNK : CRASH_UNEXPLAINED;
    bool is_link = address - block->record.address < block->link_size && word >= FIELD_REACH;
    return is_certain || is_link || crash_is_pattern(view->poison, word) ? CRASH_POINTER_FROM_FREED_BLOCK
                                                                         : CRASH_UNEXPLAINED;
}

/* If sources in several blocks fit, only what they have in common is kept. */
static void try_source(struct inquiry *inquiry, uint64_t address, const struct crash_block *block,
                       bool is_certain)
{
    struct crash_explanation *result = &inquiry->result;
    enum crash_cause cause = judge_source(inquiry, address, block, is_certain);
    if (cause == CRASH_UNEXPLAINED ||
        (result->block.state != BLOCK_NONE && result->block.address == block->record.address))
        return;
    bool is_first = result->cause == CRASH_UNEXPLAINED;
    result->cause = is_first || cause == result->cause ? cause : CRASH_POISON;
    result->address = is_first ? address : 0;
    result->block = is_first ? block->record : (struct block_record){0};
}

static void try_address(struct inquiry *inquiry, uint64_t address, bool is_certain)
{
    struct crash_block block;
    if (inquiry->view->find_block(inquiry->view->context, address, &block))
        try_source(inquiry, address, &block, is_certain);
}

/* Looks in the code before `pc` for the load of register `number`, and works out what it read. */
static void try_recent_load(struct inquiry *inquiry, uint64_t pc, unsigned number)
{
    const struct crash_state *state = inquiry->state;
    const uint8_t *code = inquiry->view->read(inquiry->view->context, pc - LOOK_BEHIND, LOOK_BEHIND);
    struct register_load loads[LOADS_TRACED];
    size_t count = 0;
    /* A load that overwrote its own base leads on to the load before it. */
    do {
        if (!code || count == LOADS_TRACED ||
            !instruction_find_load(state->set, code, count > 0 ? loads[count - 1].start : LOOK_BEHIND, number,
                                   &loads[count]))
            return;
    } while (loads[count++].source.base == number);

    uint64_t base = register_value(state, loads[count - 1].source.base);
    while (--count > 0)
        if (!read_word(inquiry->view, operand_address(state, &loads[count].source, base), &base))
            return;
    /* Unless the load came just before the fault, the block may have been freed in between. */
    try_address(inquiry, operand_address(state, &loads[0].source, base),
                pc == state->pc && loads[0].end == LOOK_BEHIND);
}

/* A function such as strlen, which has no frame, faults on a pointer that its caller loaded. */
static void try_callers_loads(struct inquiry *inquiry)
{
    enum { AARCH64_LINK_REGISTER = 30 };
    const struct crash_state *state = inquiry->state;
    uint64_t caller = state->registers[AARCH64_LINK_REGISTER];
    if (state->set == INSTRUCTIONS_X86_64 && !read_word(inquiry->view, state->stack_pointer, &caller))
        return;
    for (unsigned number = 0; number < ARGUMENT_REGISTERS; number++)
        try_recent_load(inquiry, caller, number);
}

/* The values that the thread was working with: its registers, then the nearest words of its stack.  False
 * after the last. */
static bool value_in_use(const struct inquiry *inquiry, size_t index, uint64_t *value)
{
    *value = index < MAX_REGISTERS ? inquiry->state->registers[index] : 0;
    if (index >= MAX_REGISTERS)
        read_word(inquiry->view, inquiry->state->stack_pointer + (index - MAX_REGISTERS) * WORD, value);
    return index < MAX_REGISTERS + STACK_SEARCHED / WORD;
}

static void try_blocks_in_use(struct inquiry *inquiry)
{
    uint64_t value;
    for (size_t i = 0; value_in_use(inquiry, i, &value); i++) {
        struct crash_block block;
        if (!inquiry->view->find_block(inquiry->view->context, value, &block) || !holds(&block.record, value))
            continue;
        uint64_t start = align_down(max_size(block.record.address, value - BLOCK_SEARCHED), WORD);
        for (uint64_t at = start; at < value + BLOCK_SEARCHED && holds(&block.record, at);
             at += inquiry->is_int ? sizeof(uint32_t) : WORD)
            try_source(inquiry, at, &block, false);
    }
}

static bool is_in_use(const struct inquiry *inquiry, const struct block_record *block)
{
    uint64_t value;
    for (size_t i = 0; value_in_use(inquiry, i, &value); i++)
        if (holds(block, value))
            return true;
    return false;
}

/* Returns the operand that faulted, or NULL.  Of a copy's two, it is the one nearer to the fault. */
static const struct operand *faulting_operand(const struct inquiry *inquiry,
                                              const struct instruction *instruction)
{
    const struct crash_state *state = inquiry->state;
    const struct operand *nearest = NULL;
    uint64_t least = NULL_REACH;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const struct operand *operand = &instruction->operands[i];
        uint64_t address = operand_address(state, operand, register_value(state, operand->base));
        /* AArch64 does not report the top byte of the address. */
        uint64_t gap = distance(address << 8, state->address << 8) >> 8;
        if (!state->has_address && !inquiry->view->read(inquiry->view->context, address, 1))
            return operand;
        if (state->has_address && gap < least) {
            nearest = operand;
            least = gap;
        }
    }
    return nearest;
}

static void set_pointer(struct inquiry *inquiry, uint64_t pointer)
{
    inquiry->result.has_pointer = true;
    inquiry->result.pointer = pointer;
    inquiry->is_int = is_widened_int(pointer) && is_fill(inquiry->view, pointer);
}

/* Without the code, the pointer is the one value that can be it. */
static void guess_pointer(struct inquiry *inquiry)
{
    const struct crash_state *state = inquiry->state;
    bool is_alone = true;
    for (size_t i = 0; i < MAX_REGISTERS; i++) {
        uint64_t value = state->registers[i];
        if (state->has_address ? (state->address - value) << 8 >> 8 >= FIELD_REACH : is_canonical(value))
            continue;
        is_alone &= !inquiry->result.has_pointer || distance(inquiry->result.pointer, value) < FIELD_REACH;
        set_pointer(inquiry, value);
    }
    inquiry->result.has_pointer &= is_alone;
}

/* Finds the bad pointer, and tries the place that the code says it came from. */
static void find_pointer(struct inquiry *inquiry)
{
    const struct crash_state *state = inquiry->state;
    const uint8_t *code = inquiry->view->read(inquiry->view->context, state->pc, LONGEST_INSTRUCTION);
    if (state->has_address && (state->pc - state->address) << 8 == 0) {
        set_pointer(inquiry, state->pc);
        return;
    }
    if (!code) {
        guess_pointer(inquiry);
        return;
    }
    struct instruction instruction = instruction_decode(state->set, code);
    const struct operand *operand = faulting_operand(inquiry, &instruction);
    if (operand) {
        inquiry->has_address = true;
        if (!state->has_address)
            inquiry->address = operand_address(state, operand, register_value(state, operand->base));
        inquiry->is_sum = operand->shift == 0 && operand->index != NO_OPERAND_REGISTER;
        /* With no scale, the compiler may have put the pointer in either register. */
        bool in_index = operand->shift == 0 &&
                        register_value(state, operand->index) > register_value(state, operand->base) &&
                        register_value(state, operand->base) <= UINT32_MAX;
        in_index |= is_fill(inquiry->view, register_value(state, operand->index));
        unsigned number = in_index ? operand->index : operand->base;
        if (number == NO_OPERAND_REGISTER)
            return;
        set_pointer(inquiry, state->registers[number]);
        try_recent_load(inquiry, state->pc, number);
    } else if (instruction.jumps_through_memory) {
        operand = &instruction.operands[0];
        uint64_t address = operand_address(state, operand, register_value(state, operand->base));
        inquiry->result.has_pointer = read_word(inquiry->view, address, &inquiry->result.pointer);
        try_address(inquiry, address, true);
    }
}

/* Whether the faulting address is in a freed block, or has left a live one. */
static bool explain_address(struct inquiry *inquiry)
{
    const struct crash_view *view = inquiry->view;
    struct crash_explanation *result = &inquiry->result;
    uint64_t address = inquiry->address;
    struct crash_block near, indexed;
    bool is_near = view->find_block(view->context, address, &near);
    /* A block that faults is one that the program has protected itself, or tried to run. */
    if (is_near && holds(&near.record, address) && near.record.state == BLOCK_LIVE)
        return false;
    bool is_inside = is_near && holds(&near.record, address);
    /* A loop over two buffers may reach one as the other plus their difference.  A wild index seldom leads to
     * null, or to other data. */
    bool is_other_buffer =
        inquiry->is_sum && (address < FIELD_REACH || view->read(view->context, address, 1));
    if (!is_inside && !is_other_buffer && result->has_pointer &&
        view->find_block(view->context, result->pointer, &indexed) && holds(&indexed.record, result->pointer))
        result->block = indexed.record;
    else if (is_inside || (is_near && near.record.state == BLOCK_LIVE && is_in_use(inquiry, &near.record)))
        result->block = near.record;
    else
        return false;
    result->cause = holds(&result->block, address) ? CRASH_IN_FREED_BLOCK : CRASH_OUT_OF_BOUNDS;
    result->address = address;
    return true;
}

/* The thread could not touch its own innermost frame. */
static bool is_stack_overflow(const struct crash_state *state, const struct crash_view *view)
{
    /* The kernel gives no address if it had no room on the stack to call a handler. */
    if (!state->has_address)
        return !view->read(view->context, state->stack_pointer - FIELD_REACH, 1) &&
               view->read(view->context, state->stack_pointer + FIELD_REACH, 1);
    uint64_t reach = view->read(view->context, state->stack_pointer, 1) ? FIELD_REACH : LARGEST_FRAME;
    return state->address != state->pc && distance(state->address, state->stack_pointer) < reach;
}

struct crash_explanation crash_explain(const struct crash_state *state, const struct crash_view *view)
{
    struct inquiry inquiry = {
        .state = state, .view = view, .has_address = state->has_address, .address = state->address};
    struct crash_explanation *result = &inquiry.result;
    find_pointer(&inquiry);
    bool has_fill = result->has_pointer && is_fill(view, result->pointer);
    if (result->cause != CRASH_UNEXPLAINED || (!has_fill && inquiry.has_address && explain_address(&inquiry)))
        return *result;
    /* A pointer that leads to memory is not the bad value, unless it was jumped to. */
    if (result->has_pointer && (view->has_links || has_fill) &&
        (result->pointer == state->pc || !view->read(view->context, result->pointer, 1))) {
        try_callers_loads(&inquiry);
        result->is_inferred = result->cause == CRASH_UNEXPLAINED;
        if (result->is_inferred)
            try_blocks_in_use(&inquiry);
    }
    if (result->has_pointer && result->cause == CRASH_UNEXPLAINED)
        result->cause = explain_pattern(view, result->pointer);
    if (result->cause != CRASH_UNEXPLAINED)
        return *result;

    if (inquiry.has_address &&
        inquiry.address < (result->has_pointer && result->pointer < FIELD_REACH ? NULL_REACH : FIELD_REACH))
        result->cause = CRASH_NULL;
    else if (is_stack_overflow(state, view))
        result->cause = CRASH_STACK_OVERFLOW;
    return *result;
}

static enum finding_kind kind_of(const struct crash_explanation *explanation)
{
    if (explanation->cause == CRASH_OUT_OF_BOUNDS || explanation->cause == CRASH_POINTER_FROM_OUT_OF_BOUNDS)
        return explanation->address < explanation->block.address ? FINDING_UNDERFLOW : FINDING_OVERFLOW;
    return explanation->cause == CRASH_JUNK ? FINDING_UNINITIALIZED : FINDING_USE_AFTER_FREE;
}

bool crash_finding(const struct crash_explanation *explanation, struct finding *finding)
{
    bool has_block = explanation->block.state != BLOCK_NONE;
    *finding = (struct finding){
        .kind = (uint8_t)kind_of(explanation),
        .moment = MOMENT_FAULT,
        .flags = FINDING_AT_ACCESS | FINDING_FATAL,
        .arena = has_block ? explanation->block.arena : NO_ARENA,
        .address = has_block ? explanation->address : explanation->pointer,
        .count = 1,
        .block = explanation->block,
    };
    if (explanation->cause >= CRASH_POINTER_FROM_FREED_BLOCK) {
        finding->access = ACCESS_READ;
        finding->flags |= FINDING_BAD_VALUE |
                          (has_block && explanation->is_inferred ? FINDING_BLOCK_INFERRED : 0) |
                          (explanation->cause == CRASH_POISON ? FINDING_KIND_INFERRED : 0);
        memcpy(finding->bytes, &explanation->pointer, sizeof explanation->pointer);
    }
    return crash_is_misuse(explanation->cause);
}

void crash_describe(const struct crash_explanation *explanation, struct text *text)
{
    static const char *const causes[] = {
        [CRASH_NULL] = "It followed a null pointer",
        [CRASH_STACK_OVERFLOW] = "Its stack overflowed",
        [CRASH_IN_FREED_BLOCK] = "It touched a freed block",
        [CRASH_OUT_OF_BOUNDS] = "It went outside a block",
        [CRASH_POINTER_FROM_FREED_BLOCK] = "It followed a pointer that it had read from a freed block",
        [CRASH_POINTER_FROM_OUT_OF_BOUNDS] = "It followed a pointer that it had read from outside a block",
        [CRASH_JUNK] =
            "It followed a pointer that it had never initialised, and that held the allocator's fill",
        [CRASH_POISON] = "It followed a pointer made of poison, from a freed block or bytes never written",
    };
    if (explanation->cause == CRASH_UNEXPLAINED)
        return;
    text_add(text, causes[explanation->cause]);
    if (explanation->block.state != BLOCK_NONE) {
        text_add(text, explanation->is_inferred ? ", most likely here: " : ": ");
        describe_position(explanation->address, &explanation->block, text);
    }
    text_add(text, ".");
}
