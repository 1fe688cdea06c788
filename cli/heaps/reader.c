#include "cli/heaps/reader.h"

enum { MAX_SENTENCES = 20 };

G_GNUC_PRINTF(2, 0) static void add_sentence(GPtrArray *sentences, const char *format, va_list arguments)
{
    if (sentences->len >= MAX_SENTENCES)
        return;
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    if (!g_ptr_array_find_with_equal_func(sentences, sentence, g_str_equal, NULL))
        g_ptr_array_add(sentences, g_steal_pointer(&sentence));
}

void heap_add_gap(struct heap_model *heap, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(heap->gaps, format, arguments);
    va_end(arguments);
}

void heap_add_note(struct heap_model *heap, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(heap->notes, format, arguments);
    va_end(arguments);
}

void heap_add_finding(struct heap_model *heap, const struct finding *record, bool recorded,
                      const char *detail)
{
    if (heap->findings->len >= HEAP_MAX_FINDINGS) {
        heap->findings_omitted++;
        return;
    }
    struct heap_finding finding = {*record, recorded,
                                   .at_crash = recorded && !heap->allocator->records_stacks,
                                   .detail = g_strdup(detail)};
    g_array_append_val(heap->findings, finding);
}

void heap_add_block(struct heap_model *heap, const struct heap_block *block)
{
    if (G_UNLIKELY(!blocks_add(&heap->blocks, block)))
        heap_add_gap(heap, "Some blocks are left out: they overlap others, or we ran out of memory.");
}

void heap_add_owned(struct heap_model *heap, uint64_t start, uint64_t end)
{
    struct range range = {start, end};
    if (start < end)
        g_array_append_val(heap->owned, range);
}

void heap_accounts_add(struct heap_accounts *sum, const struct heap_accounts *part)
{
    sum->live_blocks += part->live_blocks;
    sum->cached_blocks += part->cached_blocks;
    sum->live += part->live;
    sum->overhead += part->overhead;
    sum->cached += part->cached;
    sum->free += part->free;
    sum->released += part->released;
    sum->scattered += part->scattered;
    sum->unknown += part->unknown;
}

uint64_t heap_book_unused(const struct heap_model *heap, struct heap_accounts *accounts, uint64_t start,
                          uint64_t end)
{
    const struct target *target = heap->target;
    uint64_t held = end - start;
    if (held >= target->page_size && !target_is_missing(target, start, end))
        held = target_estimate_resident(target, start, end);
    accounts->free += held;
    accounts->released += end - start - held;
    return held;
}
