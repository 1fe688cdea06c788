/* Fuzzes detection and containment.  An input is a program (heap/program.h) with one error in it.  The error
 * must be found, with its kind and its block, and nothing else may be; its arena must never serve again; and
 * the rest of the program must run as if all were well. */
#include "fuzz/harness.h"
#include "fuzz/heap/program.h"
#include "fuzz/heap/system.h"
#include "fuzz/model/audit.h"
#include "fuzz/model/groves.h"
#include "fuzz/require.h"
#include "libmcheck/api/malloc.h"
#include "libmcheck/arena/arenas.h"
#include "libmcheck/arena/block.h"
#include "libmcheck/format/describe.h"
#include "libmcheck/interpose/bounds.h"
#include "libmcheck/pages/heap.h"
#include "libmcheck/pages/settings.h"
#include "libmcheck/process/checks.h"

#include <string.h>

/* The error that this input has made, and what its finding must say. */
static struct plant {
    enum finding_kind kind; /* FINDING_NONE until it is planted */
    struct shadow_block block;
    uintptr_t address; /* of the bad byte or pointer */
    size_t length;     /* of damage that goes beyond the block's own canary */
    struct heap *heap; /* that is to be marked corrupt, or NULL */
    uint16_t arena;
    bool block_is_forgotten; /* its span is gone, so no finding can name it */
    bool found;
} plant;

static bool names_the_block(const struct block_record *record)
{
    return record->state != BLOCK_NONE && record->address == (uintptr_t)plant.block.address &&
           record->size == plant.block.size;
}

/* The bytes between two blocks guard both, so either may be blamed for damage there, if both are named. */
static bool blames_the_other_side(const struct finding *finding)
{
    bool between_blocks = finding->kind == FINDING_OVERFLOW || finding->kind == FINDING_UNDERFLOW;
    bool is_settled = plant.found && finding->neighbour.state == BLOCK_FREE;
    return between_blocks && !is_settled && names_the_block(&finding->neighbour);
}

static bool is_the_plant(const struct finding *finding)
{
    /* What a long overflow did to the next slot may come to light again, when the culprit is gone. */
    if (plant.found && finding->address - plant.address < plant.length)
        return true;
    if (plant.block_is_forgotten)
        return finding->address == plant.address && finding->block.state == BLOCK_NONE &&
               (finding->kind == plant.kind || finding->kind == FINDING_BAD_FREE);
    return finding->address == plant.address &&
           ((finding->kind == plant.kind && names_the_block(&finding->block)) ||
            blames_the_other_side(finding));
}

static bool on_finding(const struct finding *finding)
{
    REQUIRE(plant.kind != FINDING_NONE && is_the_plant(finding),
            "planted a %s at 0x%lx, by the %zu-byte block at %p, but:\n%s", finding_kind_name(plant.kind),
            plant.address, plant.block.size, plant.block.address, system_output());
    REQUIRE(strstr(system_output(), finding_kind_name(finding->kind)), "the report is:\n%s", system_output());
    bool marked = finding->flags & FINDING_MARKED_ARENA;
    if (!plant.found && plant.heap)
        REQUIRE(marked && finding->arena == plant.arena &&
                    (plant.arena == FALLBACK_ARENA || arena_is_corrupt(arenas_by_id(plant.arena))),
                "arena %u is not corrupt after:\n%s", plant.arena, system_output());
    if (!plant.heap && !plant.block_is_forgotten)
        REQUIRE(!marked, "nothing was damaged, but:\n%s", system_output());
    audit_note_finding(finding);
    plant.found = true;
    return true;
}

/* `damages` says whether the error is of a sort that marks an arena. */
static void expect(enum finding_kind kind, const struct shadow_block *block, const void *address,
                   bool damages)
{
    const struct span *span = page_map_find(block->address);
    plant = (struct plant){
        .kind = kind, .block = *block, .address = (uintptr_t)address, .block_is_forgotten = !span};
    plant.heap = span && damages && span->heap && span->heap->arena != POOL_ARENA ? span->heap : NULL;
    plant.arena = plant.heap ? plant.heap->arena : NO_ARENA;
    /* Here and after each bad access, since a fault's handler uses `plant`. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void require_found(void)
{
    REQUIRE(plant.kind == FINDING_NONE || plant.found,
            "nothing found the %s at 0x%lx, by the %zu-byte block at %p", finding_kind_name(plant.kind),
            plant.address, plant.block.size, plant.block.address);
}

/* No canary or poison is zero, unless the program has asked for that. */
static void spoil(uint8_t *start, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((volatile uint8_t *)start)[i] = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* A guard that the kernel refused to raise catches nothing. */
static bool is_watched(const struct span *span)
{
    return span && !(span->heap && heap_private(span->heap)->guards_failed);
}

/* The program may pass the block to the allocator at once, which must then notice; or leave it to later. */
static void touch_again(struct actor *actor, struct shadow_block *cell)
{
    enum { LATER, FREE, REALLOCATE, PROBE_IT, RESET, WAYS };
    size_t way = choose_below(&actor->choices, WAYS);
    if (way == FREE)
        model_free(actor, cell);
    if (way == REALLOCATE)
        model_reallocate(actor, cell);
    if (way == PROBE_IT)
        check_block(cell->address, (struct caller){0});
    if (way == FREE || way == PROBE_IT || (way == RESET && groves_reset_owner(cell)))
        require_found();
}

static void overflow(struct actor *actor, struct shadow_block *cell)
{
    const struct span *span = page_map_find(cell->address);
    size_t canary = span_canary_end(span, cell->size) - cell->size;
    size_t length = choose_below(&actor->choices, PATTERN_SIZE) + 1;
    if (!is_watched(span))
        return;
    expect(FINDING_OVERFLOW, cell, cell->address + cell->size, true);
    spoil(cell->address + cell->size, canary > 0 ? min_size(length, canary) : 1);
    touch_again(actor, cell);
}

/* To the end of the slot, and into the next if that is free. */
static void overflow_far(struct actor *actor, struct shadow_block *cell)
{
    const struct span *span = page_map_find(cell->address);
    if (span->kind != SPAN_SLOTS)
        return;
    size_t next = span_slot_index(span, cell->address) + 1, length = span->slot_size - cell->size;
    if (next < span->used_count && word_state(span->words[next]) == SLOT_FREE)
        length += choose_below(&actor->choices, PATTERN_SIZE);
    expect(FINDING_OVERFLOW, cell, cell->address + cell->size, true);
    plant.length = length;
    spoil(cell->address + cell->size, length);
    touch_again(actor, cell);
}

/* As a mem* or str* function would, on a live block or a freed one. */
static void pass_to_string_function(struct actor *actor, struct shadow_block *cell)
{
    enum access access = choose_one_in(&actor->choices, 2) ? ACCESS_READ : ACCESS_WRITE;
    struct shadow_block block = *cell;
    if (choose_one_in(&actor->choices, 2))
        model_free(actor, cell);
    if (!page_map_find(block.address))
        return;
    expect(cell->address ? FINDING_OVERFLOW : FINDING_USE_AFTER_FREE, &block,
           block.address + (cell->address ? block.size : 0), access == ACCESS_WRITE);
    bounds_check(&(struct string_call){.function = "memcpy"}, block.address, block.size + 1, access);
    require_found();
}

static void read_guard_page(struct actor *actor, struct shadow_block *cell)
{
    const struct span *span = page_map_find(cell->address);
    if (span->kind != SPAN_GUARDED || span->flags & SPAN_LIFTED || !is_watched(span))
        return;
    bool before = choose_one_in(&actor->choices, 2);
    volatile uint8_t *address = before ? (uint8_t *)align_down((uintptr_t)cell->address, root.page_size) - 1
                                       : cell->address + span->slot_size;
    expect(before ? FINDING_UNDERFLOW : FINDING_OVERFLOW, cell, (const void *)address, false);
    (void)*address;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    require_found();
}

static void underflow(struct actor *actor, struct shadow_block *cell)
{
    if (!is_watched(page_map_find(cell->address)))
        return;
    expect(FINDING_UNDERFLOW, cell, cell->address - 1, true);
    spoil(cell->address - 1, 1);
    touch_again(actor, cell);
}

static void write_after_free(struct actor *actor, struct shadow_block *cell)
{
    struct shadow_block block = *cell;
    if (choose_one_in(&actor->choices, 2) || !groves_reset_owner(cell))
        model_free(actor, cell);
    const struct span *span = page_map_find(block.address);
    if (!is_watched(span) || block.size == 0)
        return;
    size_t poisoned = min_size(block.size, span_poison_end(span));
    uint8_t *address = block.address + (poisoned - 1) * choose_byte(&actor->choices) / UINT8_MAX;
    if (!span->heap && address >= (uint8_t *)span->start + span->length)
        return;
    expect(FINDING_USE_AFTER_FREE, &block, address, true);
    spoil(address, 1);
}

static void free_twice(struct actor *actor, struct shadow_block *cell)
{
    struct shadow_block block = *cell;
    model_free(actor, cell);
    expect(FINDING_DOUBLE_FREE, &block, block.address, true);
    call_releaser(choose_below(&actor->choices, RELEASERS), block.address, block.size, block.family);
    require_found();
}

static void ask_size_after_free(struct actor *actor, struct shadow_block *cell)
{
    struct shadow_block block = *cell;
    model_free(actor, cell);
    expect(FINDING_USE_AFTER_FREE, &block, block.address, false);
    REQUIRE(mcheck_usable_size(block.address) == 0, "the block at %p is free", block.address);
    require_found();
}

static void free_inside(struct actor *actor, struct shadow_block *cell)
{
    if (cell->size < 2)
        return;
    uint8_t *address = cell->address + 1 + (cell->size - 2) * choose_byte(&actor->choices) / UINT8_MAX;
    expect(FINDING_BAD_FREE, cell, address, true);
    mcheck_free(address);
    require_found();
}

static void free_outside(struct actor *actor, struct shadow_block *cell)
{
    static uint8_t variable[MIN_ALIGNMENT];
    uint8_t *addresses[] = {variable, (uint8_t *)1, (uint8_t *)UINTPTR_MAX,
                            cell->address + ((uintptr_t)1 << ADDRESS_BITS)};
    uint8_t *address = CHOOSE_FROM(&actor->choices, addresses);
    expect(FINDING_BAD_FREE, &(struct shadow_block){0}, address, false);
    mcheck_free(address);
    require_found();
}

static void free_wrongly(struct actor *actor, struct shadow_block *cell)
{
    bool by_family = choose_one_in(&actor->choices, 2);
    if (!(by_family ? settings.check_family : settings.check_size))
        return;
    expect(by_family ? FINDING_FAMILY_MISMATCH : FINDING_SIZE_MISMATCH, cell, cell->address, false);
    shadow_remove(cell);
    call_releaser(BY_FREE_SIZED, cell->address, cell->size + !by_family,
                  (cell->family + by_family) % FAMILIES);
    cell->address = NULL;
    require_found();
}

static struct shadow_block *choose_victim(struct actor *actor)
{
    if (choose_one_in(&actor->choices, 3))
        return groves_choose_cell(actor);
    struct shadow_block *cell = model_take_cell(model_choose_cell(actor));
    model_return_cell(cell); /* no other thread is running */
    model_allocate(actor, cell);
    return cell;
}

static void own_step(struct actor *actor)
{
    static void (*const errors[])(struct actor *, struct shadow_block *) = {
        overflow,       underflow,    write_after_free, free_twice,   ask_size_after_free,
        free_inside,    free_outside, free_wrongly,     overflow_far, pass_to_string_function,
        read_guard_page};
    void (*error)(struct actor *, struct shadow_block *) = CHOOSE_FROM(&actor->choices, errors);
    struct shadow_block *cell = choose_victim(actor);
    if (cell->address && plant.kind == FINDING_NONE) {
        system_stop_failing(); /* to go on after a fault, the allocator must be able to lift its guard */
        error(actor, cell);
    }
}

static void verify(void)
{
    if (plant.kind == FINDING_NONE)
        audit_verifier();
    else
        check_heap((struct caller){0}, MOMENT_VERIFY);
    require_found();
    audit_books(false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    plant = (struct plant){.kind = FINDING_NONE};
    program_run(data, size,
                &(struct program_hooks){.on_finding = on_finding, .verify = verify, .own_step = own_step});
    return 0;
}
