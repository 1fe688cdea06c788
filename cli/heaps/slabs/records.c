#include "cli/heaps/slabs/records.h"

void report_damage(struct heap_model *heap, struct finding record, const char *format, ...)
{
    record.count = 1;
    if (!target_read(heap->target, record.address, record.bytes, MIN(record.length, sizeof record.bytes)))
        record.length = 0;
    record.access = record.length > 0 ? ACCESS_WRITE : ACCESS_UNKNOWN;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    heap_add_finding(heap, &record, false, detail);
}

void report_bad_record(struct heap_model *heap, uint64_t address, uint16_t arena, const char *structure,
                       const char *problem)
{
    struct finding record = {
        .kind = FINDING_CORRUPT_METADATA, .arena = arena, .address = address, .length = sizeof(uint64_t)};
    g_strlcpy(record.structure, structure, sizeof record.structure);
    report_damage(heap, record, "%s", problem);
}

void note_half_done(struct heap_model *heap)
{
    heap_add_note(heap, "A thread was inside malloc; what it had left half done is not reported.");
}

void note_missing_records(struct heap_model *heap)
{
    heap_add_gap(heap, "Some of %s's records are not in the core.", heap->allocator->name);
}
