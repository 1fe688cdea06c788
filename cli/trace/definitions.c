#include "cli/trace/definitions.h"

#include "cli/base/order.h"
#include "cli/trace/record.h"
#include "libmcheck/rt/unwind/stack_layout.h"

#include <stdlib.h>

struct defined_frame {
    uint32_t number, inner;
    uint16_t module;
    bool is_hidden;
    uint32_t inner_index; /* where `inner` is in the array, plus 1; 0 if it is not */
    uint64_t address;
    const struct frame *base; /* its entry in `modules`, or NULL */
};

struct definitions {
    GArray *frames;      /* of struct defined_frame, by number */
    GHashTable *modules; /* from a number to the frame whose offset is 0 */
};

static void read_module(struct definitions *definitions, const uint8_t *at)
{
    struct trace_module module;
    memcpy(&module, at, sizeof module);
    const uint8_t *build_id = at + sizeof module;
    g_autofree char *path = g_strndup((const char *)build_id + module.build_id_size, module.path_size);
    struct frame base = frame_at(module.bias, path, build_id, module.build_id_size, 0);
    g_hash_table_insert(definitions->modules, GUINT_TO_POINTER(module.number), g_memdup2(&base, sizeof base));
}

static void read_frame(struct definitions *definitions, const uint8_t *at)
{
    struct trace_frame record;
    memcpy(&record, at, sizeof record);
    struct defined_frame frame = {record.number, record.inner, record.module, .address = record.address};
    g_array_append_val(definitions->frames, frame);
}

static int by_number(const void *left, const void *right)
{
    const struct defined_frame *a = left, *b = right;
    return COMPARE(a->number, b->number);
}

static const struct defined_frame *find_frame(const struct definitions *definitions, uint32_t number)
{
    const GArray *frames = definitions->frames;
    const struct defined_frame key = {.number = number};
    return frames->len ? bsearch(&key, frames->data, frames->len, sizeof key, by_number) : NULL;
}

struct definitions *definitions_load(struct chunk_file *file, struct chunk_series series)
{
    struct definitions *definitions = g_new(struct definitions, 1);
    definitions->frames = g_array_new(FALSE, FALSE, sizeof(struct defined_frame));
    definitions->modules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct chunk_bytes bytes = {0};
    for (size_t i = 0; i < series.count; i++) {
        chunk_load(file, &series.places[i], &bytes);
        for (size_t size; bytes.next < bytes.end && *bytes.next != 0; bytes.next += size) {
            size = definition_size(bytes.next);
            if (size == 0 || size > (size_t)(bytes.end - bytes.next)) {
                file->faults.damaged += !file->faults.cut_short;
                break;
            }
            (*bytes.next == TRACE_DEFINE_MODULE ? read_module : read_frame)(definitions, bytes.next);
        }
    }
    g_free(bytes.buffer);
    g_array_sort(definitions->frames, by_number);
    struct defined_frame *frames = (struct defined_frame *)definitions->frames->data;
    for (unsigned i = 0; i < definitions->frames->len; i++) {
        const struct defined_frame *inner = find_frame(definitions, frames[i].inner);
        frames[i].inner_index = inner ? (uint32_t)(inner - frames) + 1 : 0;
        frames[i].base = g_hash_table_lookup(definitions->modules, GUINT_TO_POINTER(frames[i].module));
        /* Our own frames, as between operator new and malloc, would pass for the program's sites. */
        frames[i].is_hidden = frames[i].base && frame_is_ours(frames[i].base);
    }
    return definitions;
}

void definitions_free(struct definitions *definitions)
{
    if (!definitions)
        return;
    g_array_unref(definitions->frames);
    g_hash_table_unref(definitions->modules);
    g_free(definitions);
}

static struct frame frame_of(const struct defined_frame *defined)
{
    struct frame frame = defined->base ? *defined->base : (struct frame){0};
    frame.offset = defined->address - frame.address;
    frame.address = defined->address;
    return frame;
}

size_t definitions_stack(const struct definitions *definitions, uint32_t stack, struct frame *frames)
{
    const struct defined_frame *outermost_first[STACK_MAX_DEPTH];
    size_t count = 0;
    for (const struct defined_frame *frame = find_frame(definitions, stack);
         frame && count < STACK_MAX_DEPTH;) {
        outermost_first[count++] = frame;
        if (frame->inner == 0) {
            size_t kept = 0;
            while (count-- > 0)
                if (!outermost_first[count]->is_hidden)
                    frames[kept++] = frame_of(outermost_first[count]);
            return kept;
        }
        frame = frame->inner_index
                    ? &g_array_index(definitions->frames, struct defined_frame, frame->inner_index - 1)
                    : NULL;
    }
    return 0;
}
