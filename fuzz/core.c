/* Fuzzes the core loader, every heap reader, and the analyses and reports behind them.  An input is a core:
 * plain, compressed, or as packed_core.h describes.  seeds/make-core-seeds makes the first inputs. */
#include "cli/analysis/reach/chains.h"
#include "cli/output/heap/dump.h"
#include "cli/output/heap/explain.h"
#include "cli/output/heap/heap_page.h"
#include "cli/output/heap/leaks_report.h"
#include "cli/output/heap/verdict.h"
#include "cli/output/heap/why_report.h"
#include "cli/output/json.h"
#include "cli/target/core/core_file.h"
#include "cli/target/core/decoder.h"
#include "fuzz/harness.h"
#include "fuzz/packed_core.h"
#include "fuzz/streams.h"

#include <string.h>

/* Honest work grows with the size of a core, and must not pass for a hang. */
enum { MAX_CORE_SIZE = 32 << 20, MAX_COMPRESSED_SIZE = 4 << 10, ROWS = 20, EXPLAINED_BYTES = 64 };

static const struct target_source source = {.core = "core"};

static void explain(FILE *out, const struct target *target, const struct heap_model *heap, uint64_t address)
{
    g_autoptr(Explanation) explanation = explain_address(target, heap, address, EXPLAINED_BYTES);
    print_explanation(out, explanation, "");
    print_explanation_json(out, explanation, "");
}

static void analyse(FILE *out, const struct heap_model *heap)
{
    g_autoptr(Wrappers) wrappers = wrappers_new(NULL);
    g_autoptr(Survey) survey = survey_new(heap, wrappers);
    g_auto(Overview) overview = {0};
    if (overview_take(&overview, survey, NULL)) {
        g_autoptr(Page) page = page_new("", "");
        heap_page_write(page, &overview, true);
        print_leaks(out, &source, overview.leaks, ROWS);
        json_print(out, json_leaks(overview.leaks, ROWS));
    }
    if (heap->blocks.count == 0)
        return;
    uint32_t block = heap->blocks.count / 2;
    g_autoptr(References) references = references_find(survey, block, ROWS);
    print_why(out, &source, survey, references, false);
    json_print(out, json_why(survey, references));
    explain(out, heap->target, heap, heap->blocks.addresses[block] + blocks_size(&heap->blocks, block));
}

static void read_core(const uint8_t *bytes, size_t size)
{
    FILE *out = nowhere();
    g_autoptr(Target) target = size <= MAX_CORE_SIZE ? target_open_bytes(bytes, size, NULL) : NULL;
    if (!target)
        return;
    g_autoptr(Heap) heap = heap_read(target, HEAP_BLOCKS | HEAP_FINDINGS, NULL);
    if (target->thread_count)
        explain(out, target, heap, target->threads[0].stack_pointer);
    if (!heap)
        return;
    print_dump(out, heap, true);
    print_dump_json(out, heap);
    print_verdict(out, heap, false);
    analyse(out, heap);
}

static void read_packed(const struct packed_header *header, const uint8_t *data, size_t size)
{
    uint8_t *core = g_malloc0(header->size);
    for (struct packed_run run; size >= sizeof run;) {
        memcpy(&run, data, sizeof run);
        size_t offset = run.first * sizeof(uint64_t);
        size_t length = MIN(run.count * sizeof(uint64_t), size - sizeof run);
        if (offset < header->size)
            memcpy(core + offset, data + sizeof run, MIN(length, header->size - offset));
        data += sizeof run + length;
        size -= sizeof run + length;
    }
    read_core(core, header->size);
    g_free(core);
}

static void read_compressed(const uint8_t *data, size_t size)
{
    int fd = file_holding(data, size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct core_file file = {0};
    if (core_file_open(&file, path, "core", NULL))
        read_core(file.bytes, file.size);
    core_file_clear(&file);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct packed_header header = {0};
    if (size >= sizeof header)
        memcpy(&header, data, sizeof header);
    if (header.magic == PACKED_MAGIC && header.size <= MAX_CORE_SIZE)
        read_packed(&header, data + sizeof header, size - sizeof header);
    else if (size <= MAX_COMPRESSED_SIZE && decoder_for(data, size) != &decoder_plain)
        read_compressed(data, size);
    else
        read_core(data, size);
    return 0;
}
