#include "cli/analysis/profile/profile.h"

/* The state of one pass over the events. */
struct tally {
    struct profile *profile;
    struct amount live;
    uint64_t peak_number, start_time;
    GArray *threads; /* of uint32_t: the one that runs in each lane */
};

HOT_INLINE void add(struct amount *sum, struct amount more)
{
    sum->blocks += more.blocks;
    sum->bytes += more.bytes;
}

HOT_INLINE void subtract(struct amount *sum, struct amount less)
{
    sum->blocks -= less.blocks;
    sum->bytes -= less.bytes;
}

/* Records what a site held at the latest peak, just before the site first changes after that peak.  A new
 * peak therefore needs no pass over all the sites. */
HOT_INLINE void note_share_of_peak(const struct tally *tally, struct profile_site *site)
{
    if (site->peak_number != tally->peak_number) {
        site->peak_number = tally->peak_number;
        site->amounts[PROFILE_PEAK] = site->live;
    }
}

/* Brings the timeline up to `time`, with `live` bytes all the while. */
static void extend_timeline(struct timeline *timeline, uint64_t time, uint64_t live)
{
    for (; time >> timeline->stretch_log2 >= PROFILE_MOMENTS; timeline->stretch_log2++) {
        for (size_t i = timeline->count; i < PROFILE_MOMENTS; i++)
            timeline->bytes[i] = live;
        for (size_t i = 0; i < PROFILE_MOMENTS / 2; i++)
            timeline->bytes[i] = MAX(timeline->bytes[2 * i], timeline->bytes[2 * i + 1]);
        timeline->count = PROFILE_MOMENTS / 2;
    }
    while (timeline->count <= time >> timeline->stretch_log2)
        timeline->bytes[timeline->count++] = live;
}

HOT_INLINE void count_allocation(struct tally *tally, const struct event *event, struct profile_site *site,
                                 struct amount amount)
{
    struct profile *profile = tally->profile;
    struct process_profile *process = &profile->processes[event->image];
    site->smallest = site->amounts[PROFILE_ALLOCATED].blocks ? MIN(site->smallest, event->size) : event->size;
    site->largest = MAX(site->largest, event->size);
    add(&site->amounts[PROFILE_ALLOCATED], amount);
    add(&site->live, amount);
    add(&tally->live, amount);
    add(&profile->sizes[event->size > 1 ? floor_log2(event->size - 1) + 1 : 0], amount);
    profile->calls[event->how] += amount.blocks;
    process->allocations += amount.blocks;
    process->live_bytes += amount.bytes;
    process->peak_bytes = MAX(process->peak_bytes, process->live_bytes);
    uint64_t *moment = &profile->timeline.bytes[profile->timeline.count - 1];
    *moment = MAX(*moment, tally->live.bytes);
    if (tally->live.bytes > profile->totals[PROFILE_PEAK].bytes) {
        profile->totals[PROFILE_PEAK] = tally->live;
        profile->peak_time = profile->duration;
        tally->peak_number++;
    }
}

HOT_INLINE void count_end_of_block(struct tally *tally, const struct event *event, struct profile_site *site,
                                   struct amount amount)
{
    struct process_profile *process = &tally->profile->processes[event->image];
    subtract(&site->live, amount);
    subtract(&tally->live, amount);
    process->live_bytes -= amount.bytes;
    if (event->kind == CALL_UNFREED) {
        add(&site->amounts[PROFILE_UNFREED], amount);
        add(&process->unfreed, amount);
    } else if (event->kind == CALL_RELEASE) {
        tally->profile->frees += amount.blocks;
        if (event->is_short_lived && !tally->profile->sample_bytes)
            add(&site->amounts[PROFILE_SHORT_LIVED], amount);
    }
}

HOT_INLINE void count_thread(struct tally *tally, const struct event *event)
{
    if (unlikely(event->lane >= tally->threads->len))
        g_array_set_size(tally->threads, event->lane + 1);
    uint32_t *thread = &g_array_index(tally->threads, uint32_t, event->lane);
    tally->profile->threads += *thread != event->thread;
    *thread = event->thread;
}

HOT_INLINE void count_event(struct tally *tally, const struct event *event)
{
    struct profile *profile = tally->profile;
    if (unlikely(excess_over(event->time, tally->start_time) > profile->duration)) {
        profile->duration = event->time - tally->start_time;
        extend_timeline(&profile->timeline, profile->duration, tally->live.bytes);
    }
    count_thread(tally, event);
    profile->events += event->kind != CALL_UNFREED && event->kind != CALL_LOST_RELEASE;
    if (unlikely(event->kind == CALL_FAILURE || event->kind == CALL_STRAY_RELEASE)) {
        profile->failures += event->kind == CALL_FAILURE;
        profile->stray_frees += event->kind == CALL_STRAY_RELEASE;
        return;
    }
    if (unlikely(event->site >= profile->sites->len))
        g_array_set_size(profile->sites, event->site + 1);
    struct profile_site *site = profile_site(profile, event->site);
    struct amount amount = {event->weight, event->size * event->weight};
    note_share_of_peak(tally, site);
    if (event->kind == CALL_ALLOCATION)
        count_allocation(tally, event, site, amount);
    else
        count_end_of_block(tally, event, site, amount);
}

static void count_events(struct profile *profile, uint64_t start_time)
{
    g_autoptr(GArray) threads = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    struct tally tally = {.profile = profile, .start_time = start_time, .threads = threads};
    const struct event *events;
    for (size_t count; (count = events_read(profile->source, &events)) > 0;)
        for (size_t i = 0; i < count; i++)
            count_event(&tally, &events[i]);
    for (uint32_t i = 0; i < profile->sites->len; i++) {
        struct profile_site *site = profile_site(profile, i);
        note_share_of_peak(&tally, site);
        for (enum profile_view view = PROFILE_PEAK + 1; view < PROFILE_VIEWS; view++)
            add(&profile->totals[view], site->amounts[view]);
    }
}

struct profile *profile_new(struct trace *trace, struct symbols *symbols, struct wrappers *wrappers)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->trace = trace;
    profile->symbols = symbols;
    profile->wrappers = wrappers;
    profile->source = events_open(trace);
    profile->sites = g_array_new(FALSE, TRUE, sizeof(struct profile_site));
    profile->processes = g_new0(struct process_profile, trace->images->len);
    profile->timeline.count = 1;
    const struct process_image *first = NULL;
    for (unsigned i = 0; i < trace->images->len; i++) {
        const struct process_image *image = trace->images->pdata[i];
        if (image->is_selected) {
            first = first ? first : image;
            profile->sample_bytes = MAX(profile->sample_bytes, image->facts.sample_bytes);
        }
    }
    profile->title = g_strdup(first && !trace->is_text ? first->command : trace->path);
    count_events(profile, first ? first->start_time : 0);
    events_check_definitions(profile->source);
    profile->problems = trace_problems(trace);
    profile->complete = profile->problems->len == 0;
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    events_close(profile->source);
    trace_close(profile->trace);
    symbols_free(profile->symbols);
    wrappers_free(profile->wrappers);
    g_ptr_array_unref(profile->problems);
    g_array_unref(profile->sites);
    g_free(profile->processes);
    g_free(profile->title);
    g_free(profile);
}
