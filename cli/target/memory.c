/* Bounded reads of a target's memory. */
#include "cli/base/file.h"
#include "cli/target/core/core.h"

static const void *find_bytes(const GArray *pieces, uint64_t address, uint64_t *size)
{
    const struct piece *piece = RANGE_AT(pieces, struct piece, address);
    *size = piece ? piece->end - address : 0;
    return piece ? piece->bytes + (address - piece->start) : NULL;
}

const void *target_piece(const struct target *target, uint64_t address, uint64_t *size)
{
    const void *bytes = find_bytes(core_of(target)->pieces, address, size);
    return bytes ? bytes : find_bytes(core_of(target)->module_pieces, address, size);
}

const void *target_bytes(const struct target *target, uint64_t address, uint64_t size)
{
    uint64_t available;
    const void *bytes = find_bytes(core_of(target)->pieces, address, &available);
    if (!bytes || available < size)
        bytes = find_bytes(core_of(target)->module_pieces, address, &available);
    return available >= size ? bytes : NULL;
}

bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    for (uint64_t done = 0, length; done < size; done += length) {
        const void *bytes = target_piece(target, address + done, &length);
        if (!bytes)
            return false;
        length = MIN(length, size - done);
        memcpy((char *)buffer + done, bytes, length);
    }
    return true;
}

bool target_word(const struct target *target, uint64_t address, uint64_t *word)
{
    return target_read(target, address, word, sizeof *word);
}

static const char *find_string(const GArray *pieces, uint64_t address, size_t limit)
{
    uint64_t available;
    const char *text = find_bytes(pieces, address, &available);
    return text && memchr(text, '\0', MIN(available, limit)) ? text : NULL;
}

const char *target_string(const struct target *target, uint64_t address, size_t limit)
{
    const char *text = find_string(core_of(target)->pieces, address, limit);
    return text ? text : find_string(core_of(target)->module_pieces, address, limit);
}

const struct segment *target_main_stack(const struct target *target)
{
    return target_segment_at(target, core_of(target)->startup.executable_name);
}

/* The strings lie at the top of the first stack, just below the name of the program. */
const char *target_environment(const struct target *target, const char *prefix)
{
    enum { LARGEST_ENVIRONMENT = 2 << 20 };
    uint64_t end = core_of(target)->startup.executable_name;
    const struct segment *stack = target_main_stack(target);
    uint64_t size = stack ? MIN(end - stack->start, LARGEST_ENVIRONMENT) : 0;
    const char *text = target_bytes(target, end - size, size), *last = NULL;
    for (const char *at = text; at && (at = memmem(at, size - (size_t)(at - text), prefix, strlen(prefix)));)
        last = at += strlen(prefix);
    return last ? target_string(target, end - size + (uint64_t)(last - text), LARGEST_ENVIRONMENT) : NULL;
}

const struct segment *target_segment_at(const struct target *target, uint64_t address)
{
    return RANGE_AT(core_of(target)->segments, struct segment, address);
}

bool target_is_missing(const struct target *target, uint64_t start, uint64_t end)
{
    if (!target->missing_bytes)
        return false;
    size_t index = range_search(core_of(target)->segments, sizeof(struct segment), start);
    for (; index < target->segment_count && target->segments[index].start < end; index++) {
        const struct segment *segment = &target->segments[index];
        uint64_t cut = segment->start + segment->present;
        if (MAX(start, cut) < MIN(end, cut + segment->missing))
            return true;
    }
    return false;
}

/* Narrows a range of the piece to its first run of data. */
static bool first_run(const struct core_file *file, const struct piece *piece, struct range *range)
{
    if (!file->data_runs)
        return true;
    uint64_t first = (uint64_t)(piece->bytes - file->bytes) + (range->start - piece->start);
    uint64_t last = first + (range->end - range->start);
    const struct range *run = range_overlapping(file->data_runs, sizeof *run, first, last);
    if (!run)
        return false;
    range->start += MAX(run->start, first) - first;
    range->end -= last - MIN(run->end, last);
    return true;
}

bool target_next_data(const struct target *target, uint64_t *start, uint64_t *end, uint64_t limit)
{
    const struct core *core = core_of(target);
    for (size_t i = range_search(core->pieces, sizeof(struct piece), *start); i < core->pieces->len; i++) {
        const struct piece *piece = &g_array_index(core->pieces, struct piece, i);
        struct range range = {MAX(*start, piece->start), MIN(limit, piece->end)};
        if (range.start >= range.end)
            break;
        if (first_run(&core->file, piece, &range)) {
            *start = range.start;
            *end = range.end;
            return true;
        }
    }
    return false;
}

uint64_t target_resident_bytes(const struct target *target, uint64_t start, uint64_t end)
{
    uint64_t total = 0;
    for (uint64_t run_end; target_next_data(target, &start, &run_end, end); start = run_end)
        total += run_end - start;
    return total;
}

bool target_may_be_code(const struct target *target, uint64_t address)
{
    const struct segment *segment = target_segment_at(target, address);
    if (!segment || (segment->permissions & PERMIT_EXECUTE))
        return segment != NULL;
    /* gcore does not say how the mappings that it left out were protected. */
    return !segment->present && !(segment->permissions & PERMIT_WRITE) && target_module_at(target, address);
}

uint64_t target_estimate_resident(const struct target *target, uint64_t start, uint64_t limit)
{
    if (target->knows_residency)
        return target_resident_bytes(target, start, limit);
    uint64_t total = 0;
    for (uint64_t end; target_next_data(target, &start, &end, limit); start = end) {
        const uint8_t *bytes = target_bytes(target, start, end - start);
        for (uint64_t done = 0, size; bytes && done < end - start; done += size) {
            size = MIN(end - start - done, SMALLEST_PAGE);
            total += is_all_zeros(bytes + done, size) ? 0 : size;
        }
    }
    return total;
}
