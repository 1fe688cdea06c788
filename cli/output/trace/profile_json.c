#include "cli/output/heap/rows_report.h"
#include "cli/output/json.h"
#include "cli/output/trace/profile.h"

static json_t *json_amount(struct amount amount)
{
    return json_totals(amount.blocks, amount.bytes);
}

static json_t *json_ranking(struct profile *profile, const struct ranking *ranking, size_t limit)
{
    g_autoptr(Rows) rows = profile_top(profile, ranking->view, ranking->by_blocks, limit);
    return json_rows(rows);
}

static json_t *json_calls(const struct profile *profile)
{
    static const char *const names[TRACE_FUNCTIONS] = {
        "malloc",        "calloc", "realloc", "memalign", "posix_memalign",
        "aligned_alloc", "valloc", "pvalloc", "new",      "new[]",
    };
    json_t *calls = json_object();
    for (size_t i = 0; i < TRACE_FUNCTIONS; i++)
        json_object_set_new(calls, names[i], json_count(profile->calls[i]));
    return calls;
}

static json_t *json_sizes(const struct profile *profile)
{
    json_t *sizes = json_array();
    for (unsigned i = 0; i < PROFILE_SIZE_CLASSES; i++) {
        if (profile->sizes[i].blocks == 0)
            continue;
        json_t *size = json_amount(profile->sizes[i]);
        json_object_set_new(size, "up_to", json_count(size_class_largest(i)));
        json_array_append_new(sizes, size);
    }
    return sizes;
}

static json_t *json_timeline(const struct timeline *timeline)
{
    json_t *bytes = json_array();
    for (size_t i = 0; i < timeline->count; i++)
        json_array_append_new(bytes, json_count(timeline->bytes[i]));
    return json_pack("{so so}", "step", json_count((uint64_t)1 << timeline->stretch_log2), "bytes", bytes);
}

static json_t *json_processes(const struct profile *profile)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < profile->trace->images->len; i++) {
        const struct process_image *image = profile->trace->images->pdata[i];
        const struct process_profile *process = &profile->processes[i];
        g_autofree char *id = process_image_id(image);
        if (image->is_selected)
            json_array_append_new(
                list,
                json_pack("{ss so so so sb sb so so so}", "id", id, "pid", json_count(image->facts.pid),
                          "parent", json_count(image->facts.parent), "command", json_text(image->command),
                          "forked", image->facts.forked, "exited", image->facts.exit_time != 0, "allocations",
                          json_count(process->allocations), "peak_bytes", json_count(process->peak_bytes),
                          "unfreed", json_amount(process->unfreed)));
    }
    return list;
}

static json_t *json_window(const struct trace_window *window)
{
    if (!window->is_set)
        return json_null();
    return json_pack("{so so so}", "from", json_count(window->from), "to",
                     window->to == UINT64_MAX ? json_null() : json_count(window->to), "older_freed",
                     json_totals(window->older_blocks_freed, window->older_bytes_freed));
}

json_t *json_profile(struct profile *profile, const struct ranking *first, size_t limit)
{
    const struct {
        const char *key;
        uint64_t value;
    } counts[] = {
        {"allocations", profile->totals[PROFILE_ALLOCATED].blocks},
        {"allocated_bytes", profile->totals[PROFILE_ALLOCATED].bytes},
        {"frees", profile_frees(profile)},
        {"peak_bytes", profile->totals[PROFILE_PEAK].bytes},
        {"peak_blocks", profile->totals[PROFILE_PEAK].blocks},
        {"peak_time", profile->trace->window.from + profile->peak_time},
        {"duration", profile->duration},
        {"events", profile->events},
        {"failures", profile->failures},
        {"stray_frees", profile->stray_frees},
        {"threads", profile->threads},
        {"sample_bytes", profile->sample_bytes},
    };
    json_t *document = json_document(profile->complete), *by = json_object();
    json_object_set_new(document, "problems", json_texts(profile->problems));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json_object_set_new(document, counts[i].key, json_count(counts[i].value));
    json_object_set_new(document, "unfreed", json_amount(profile->totals[PROFILE_UNFREED]));
    json_object_set_new(document, "short_lived", json_amount(profile->totals[PROFILE_SHORT_LIVED]));
    json_object_set_new(document, "window", json_window(&profile->trace->window));
    json_object_set_new(document, "calls", json_calls(profile));
    json_object_set_new(document, "processes", json_processes(profile));
    json_object_set_new(document, "rows", json_ranking(profile, first ? first : rankings, limit));
    for (size_t i = 0; i < RANKINGS && !first; i++)
        json_object_set_new(by, rankings[i].name, json_ranking(profile, &rankings[i], limit));
    json_object_set_new(document, "by", by);
    json_object_set_new(document, "sizes", json_sizes(profile));
    json_object_set_new(document, "timeline", json_timeline(&profile->timeline));
    g_autoptr(GPtrArray) notes = profile_notes(profile);
    json_object_set_new(document, "notes", json_texts(notes));
    return document;
}
