#include "libmcheck/leaks/inherited.h"

#include "libmcheck/alloc/sweep.h"
#include "libmcheck/rt/os/os.h"

#include <string.h>

/* A span as it was at the fork.  A slot whose word has changed since then holds another block. */
struct saved_span {
    uintptr_t inverted_base; /* so that no scan takes it for a pointer */
    size_t slot_size, count;
    uint32_t words[];
};

static char *record;
static size_t record_length, record_used;

static size_t saved_size(size_t count)
{
    return align_up(sizeof(struct saved_span) + count * sizeof(uint32_t), _Alignof(struct saved_span));
}

/* With no record yet, it only adds up the room that is needed. */
static void save_span(void *context, const struct span_view *span)
{
    (void)context;
    if (record) {
        struct saved_span *saved = (void *)(record + record_used);
        *saved = (struct saved_span){~(uintptr_t)span->record.base, span->record.slot_size,
                                     span->record.used_count};
        memcpy(saved->words, span->words, saved->count * sizeof *saved->words);
    }
    record_used += saved_size(span->record.used_count);
}

bool inherited_record(void)
{
    if (record)
        os_unmap(record, record_length);
    record = NULL;
    record_used = 0;
    sweep_spans(save_span, NULL);
    record_length = align_up(record_used + 1, os_page_size());
    record = os_map(record_length);
    record_used = 0;
    if (record)
        sweep_spans(save_span, NULL);
    return record != NULL;
}

void inherited_mark(struct census *census)
{
    for (size_t at = 0; at < record_used;) {
        const struct saved_span *saved = (const void *)(record + at);
        const struct counted_span *span = census_span_near(census, ~saved->inverted_base);
        const struct span *now = &span->view.record;
        if (span->base == ~saved->inverted_base && now->slot_size == saved->slot_size)
            for (uint32_t i = 0; i < min_size(saved->count, now->slot_count); i++)
                if (span->view.words[i] == saved->words[i])
                    mark_block(&census->marker, span->first + i);
        at += saved_size(saved->count);
    }
}
