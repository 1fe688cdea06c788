#include "libmcheck/rt/unwind/unwinder.h"

#include <errno.h>
#include <string.h>

#include "libmcheck/rt/os/lock.h"
#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/signals.h"
#include "libmcheck/rt/unwind/libunwind_copy.h"
#include "libmcheck/rt/unwind/loader.h"
#include "libmcheck/rt/unwind/module.h"
#include "libmcheck/rt/unwind/stack_step.h"

/* libunwind can step over a frame, but does not say by what rule.  So it steps once on fake registers, whose
 * values are far apart and are not valid addresses, and every word of the fake stack reads as its own address
 * with FAKE_LOADED set.  Each register of the caller then shows which register or stack slot it came from. */
#define FAKE_SP ((uintptr_t)0x1100 << 48)
#define FAKE_BP ((uintptr_t)0x1200 << 48)
#define FAKE_LINK ((uintptr_t)0x1300 << 48)
#define FAKE_OTHER ((uintptr_t)0x1400 << 48)
#define FAKE_LOADED ((uintptr_t)0x2000 << 48)
#define FAKE_LOWEST ((uintptr_t)0x1000 << 48)
#define FAKE_REACH ((uintptr_t)1 << 32)

enum { OWN_STACK_BYTES = 96 * 1024, OWN_ALIGNMENT = 16 };

/* The head of .eh_frame_hdr, in the encodings that every linker uses. */
struct unwind_index {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
};
enum {
    ENCODING_FORM = 0x0f,
    ENCODING_UNSIGNED_4 = 0x03,
    ENCODING_SIGNED_4 = 0x0b,
    ENCODING_FROM_INDEX = 0x30
};

/* One step by libunwind: `frame` goes in, and its caller's comes out. */
struct step {
    const struct loaded_module *module;
    struct image image;
    uintptr_t segment_start, segment_end; /* the segment that was read last */
    struct caller frame;
    uintptr_t link;
    bool is_fake, has_unwind_data, stepped;
};

static _Thread_local bool inside; /* so a signal handler, or libunwind's own malloc, must not come in again */
static bool has_started;
static struct libunwind libunwind;
static unw_addr_space_t space; /* NULL if there is no libunwind */
static _Alignas(OWN_ALIGNMENT) char own_stack[OWN_STACK_BYTES];

static int find_procedure(unw_addr_space_t unused, unw_word_t ip, unw_proc_info_t *info, int in_full,
                          void *argument)
{
    (void)unused;
    struct step *step = argument;
    const struct loaded_module *module = step->module;
    const struct unwind_index *index = (const struct unwind_index *)module->unwind_index;
    if (!index || ip < module->start || ip >= module->end || index->version != 1 ||
        (index->frames_encoding & ENCODING_FORM) != ENCODING_SIGNED_4 ||
        index->count_encoding != ENCODING_UNSIGNED_4 ||
        index->table_encoding != (ENCODING_FROM_INDEX | ENCODING_SIGNED_4))
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)index,
                  .table_len = index->count,
                  .table_data = (uintptr_t)(index + 1)},
    };
    int result = libunwind.search_table(space, ip, &table, info, in_full, step);
    step->has_unwind_data = result >= 0;
    return result;
}

static void release_procedure(unw_addr_space_t unused, unw_proc_info_t *info, void *argument)
{
    (void)unused, (void)info, (void)argument;
}

static int no_dynamic_procedures(unw_addr_space_t unused, unw_word_t *list, void *argument)
{
    (void)unused, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

static bool image_can_read(struct step *step, uintptr_t address, size_t size)
{
    if (address < step->segment_start || address >= step->segment_end) {
        const Elf64_Phdr *segment = image_segment_at(&step->image, PT_LOAD, address);
        if (!segment || !(segment->p_flags & PF_R))
            return false;
        step->segment_start = image_address(&step->image, segment);
        step->segment_end = step->segment_start + segment->p_memsz;
    }
    /* libunwind reads whole words, which may overhang a segment but never its page. */
    return address + size <= align_up(step->segment_end, 1 << STACK_PAGE_BITS);
}

static int read_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
                       void *argument)
{
    (void)unused;
    struct step *step = argument;
    if (write)
        return -UNW_EINVAL;
    if (step->is_fake && address >= FAKE_LOWEST) {
        *value = address | FAKE_LOADED;
        return 0;
    }
    if (!image_can_read(step, address, sizeof *value) &&
        (step->is_fake || address < step->frame.sp || !stack_probe(step->frame.sp, address + sizeof *value)))
        return -UNW_EINVAL;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

static int read_register(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value, int write,
                         void *argument)
{
    (void)unused;
    const struct step *step = argument;
    if (number == MACHINE_SP)
        *value = step->frame.sp;
    else if (number == MACHINE_BP)
        *value = step->frame.bp;
    else if (number == MACHINE_LINK)
        *value = step->link;
    else if (number == MACHINE_IP)
        *value = step->frame.ip - 1;
    else
        *value = FAKE_OTHER;
    return write ? -UNW_EINVAL : 0;
}

static void start_libunwind(void)
{
    if (has_started)
        return;
    has_started = true;
    if (!libunwind_load(&libunwind))
        return;
    unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_procedure,
        .get_dyn_info_list_addr = no_dynamic_procedures,
        .access_mem = read_memory,
        .access_reg = read_register,
    };
    space = libunwind.create_addr_space(&accessors, 0);
    if (space)
        libunwind.set_caching_policy(space, UNW_CACHE_NONE);
}

static void take_step(void *argument)
{
    struct step *step = argument;
    unw_cursor_t cursor;
    unw_word_t ip, sp, bp;
    start_libunwind();
    /* Without unwind data libunwind guesses; we would rather end the stack. */
    step->stepped =
        space && libunwind.init_remote(&cursor, space, step) == 0 && libunwind.step(&cursor) > 0 &&
        step->has_unwind_data && libunwind.get_reg(&cursor, UNW_REG_IP, &ip) == 0 &&
        libunwind.get_reg(&cursor, MACHINE_SP, &sp) == 0 && libunwind.get_reg(&cursor, MACHINE_BP, &bp) == 0;
    if (step->stepped)
        step->frame = (struct caller){ip, sp, bp};
}

void unwinder_lock(void)
{
    inside = true;
    lock_rank(RANK_UNWINDER);
}

void unwinder_unlock(void)
{
    unlock_rank(RANK_UNWINDER);
    inside = false;
}

bool unwinder_start(bool alone)
{
    int saved_errno = errno;
    inside = true;
    if (!alone)
        unwinder_lock();
    start_libunwind();
    if (!alone)
        unwinder_unlock();
    inside = false;
    errno = saved_errno;
    return space != NULL;
}

static void step_on_own_stack(struct step *step)
{
    int saved_errno = errno;
    signal_mask mask = signals_block_all();
    unwinder_lock();
    call_on_stack(take_step, step, own_stack + sizeof own_stack);
    unwinder_unlock();
    signals_restore(mask);
    errno = saved_errno;
}

static bool is_near(uintptr_t value, uintptr_t fake)
{
    return value - (fake - FAKE_REACH) < 2 * FAKE_REACH;
}

/* The rule that leads from the fake registers to `outer`. */
static struct stack_rule deduce_rule(struct caller outer)
{
    const struct stack_rule odd = {.kind = STACK_RULE_ODD};
    const size_t word = sizeof(uintptr_t);
    if (is_near(outer.sp & ~FAKE_LOADED, FAKE_OTHER))
        return (struct stack_rule){.kind = STACK_RULE_NONE}; /* a walk does not track that register */
    uintptr_t base = is_near(outer.sp, FAKE_BP) ? FAKE_BP : FAKE_SP;
    uintptr_t frame_size = outer.sp - base, return_slot = outer.ip - (base | FAKE_LOADED);
    if (frame_size / word > UINT16_MAX || return_slot >= frame_size ||
        !is_aligned(frame_size | return_slot, word))
        return odd;
    struct stack_rule rule = {.frame_words = (uint16_t)(frame_size / word),
                              .return_word = (uint16_t)(return_slot / word),
                              .kind = base == FAKE_BP ? STACK_RULE_BP : STACK_RULE_SP};
    /* A slot below the stack pointer has been popped, in an epilogue that a signal interrupted. */
    bool popped = is_near(outer.bp, FAKE_SP | FAKE_LOADED) && outer.bp < (FAKE_SP | FAKE_LOADED);
    if (outer.bp == FAKE_BP || popped)
        return rule;
    uintptr_t bp_slot = outer.bp - (base | FAKE_LOADED);
    if (bp_slot >= return_slot || (return_slot - bp_slot) / word > UINT8_MAX || !is_aligned(bp_slot, word))
        return odd;
    rule.bp_below = (uint8_t)((return_slot - bp_slot) / word);
    return rule;
}

/* The trampoline is in libc or the vDSO, but under an emulator it may be in no module at all. */
static bool returns_from_signal(uintptr_t address, struct step *in_module)
{
    const size_t size = sizeof MACHINE_SIGNAL_RETURN - 1;
    bool readable = (in_module && image_can_read(in_module, address, size)) ||
                    (address_is_readable(address) && address_is_readable(address + size - sizeof(uintptr_t)));
    return readable && memcmp((const void *)address, MACHINE_SIGNAL_RETURN, size) == 0;
}

bool unwinder_find_rule(uintptr_t return_address, const struct loaded_module *module, struct stack_rule *rule)
{
    struct step step = {
        .module = module, .frame = {return_address, FAKE_SP, FAKE_BP}, .link = FAKE_LINK, .is_fake = true};
    *rule = (struct stack_rule){.kind = STACK_RULE_NONE};
    bool in_module = module && loader_find(return_address - 1, &step.image);
    if (returns_from_signal(return_address, in_module ? &step : NULL)) {
        rule->kind = STACK_RULE_SIGNAL;
        return true;
    }
    if (!in_module)
        return !loader_is_unsure();
    if (inside)
        return false;
    step_on_own_stack(&step);
    if (step.stepped)
        *rule = deduce_rule(step.frame);
    return true;
}

bool unwinder_step(struct caller *frame, uintptr_t link)
{
    struct step step = {.module = module_find(frame->ip - 1), .frame = *frame, .link = link};
    if (inside || !step.module || !loader_find(frame->ip - 1, &step.image))
        return false;
    step_on_own_stack(&step);
    if (!step.stepped || step.frame.sp < frame->sp)
        return false;
    *frame = step.frame;
    frame->ip = machine_code_address(frame->ip);
    return true;
}
