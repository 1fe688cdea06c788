#include "cli/trace/plan.h"

#include "cli/base/file.h"
#include "cli/trace/events.h"
#include "cli/trace/plan_format.h"

#include <errno.h>
#include <unistd.h>

/* Within a round the threads run in any order, so live bytes may drift from the trace's.  A round ends before
 * the drift can exceed both LEAST_DRIFT and the peak over DRIFT_DIVISOR. */
enum { ROUND_EVENTS = 32 * 1024, LEAST_DRIFT = 1 << 20, DRIFT_DIVISOR = 16 };

struct lane {
    uint64_t offset; /* where `page` goes */
    size_t used;
    uint32_t thread;
    bool has_thread, is_in_round;
    int64_t growth, most_growth; /* of live bytes, in this round */
    struct plan_page page;
};

struct planner {
    struct plan *plan;
    struct plan_header header;
    struct lane *lanes;
    uint64_t file_size;
    int failure;                                                         /* an errno value */
    GArray *cell_of_block, *idle_cells, *emptied_cells, *lanes_in_round; /* of uint32_t */
    uint64_t live_bytes, turns, round_events, drift;
};

static void flush(struct planner *planner, struct lane *lane)
{
    lane->page.next = planner->file_size;
    if (!planner->failure &&
        !write_at(planner->plan->descriptor, &lane->page, sizeof lane->page, lane->offset))
        planner->failure = errno;
    lane->offset = planner->file_size;
    lane->used = 0;
    planner->file_size += sizeof lane->page;
}

static void add_step(struct planner *planner, struct lane *lane, struct step step)
{
    if (lane->used == PLAN_PAGE_STEPS)
        flush(planner, lane);
    lane->page.steps[lane->used++] = step;
}

static void end_round(struct planner *planner)
{
    for (unsigned i = 0; i < planner->lanes_in_round->len; i++) {
        struct lane *lane = &planner->lanes[g_array_index(planner->lanes_in_round, uint32_t, i)];
        add_step(planner, lane, (struct step){.kind = STEP_LEAVE});
        lane->is_in_round = false;
        lane->growth = lane->most_growth = 0;
    }
    planner->turns += planner->lanes_in_round->len;
    g_array_append_vals(planner->idle_cells, planner->emptied_cells->data, planner->emptied_cells->len);
    g_array_set_size(planner->emptied_cells, 0);
    g_array_set_size(planner->lanes_in_round, 0);
    planner->round_events = planner->drift = 0;
}

static struct lane *enter_lane(struct planner *planner, const struct event *event)
{
    struct lane *lane = &planner->lanes[event->lane];
    if (!lane->is_in_round) {
        add_step(planner, lane, (struct step){.kind = STEP_ENTER, .amount = planner->turns});
        g_array_append_val(planner->lanes_in_round, event->lane);
        lane->is_in_round = true;
    }
    if (!lane->has_thread || lane->thread != event->thread) {
        if (lane->has_thread)
            add_step(planner, lane, (struct step){.kind = STEP_NEW_THREAD});
        lane->has_thread = true;
        lane->thread = event->thread;
        planner->plan->threads++;
    }
    return lane;
}

static uint32_t take_cell(struct planner *planner, uint32_t block)
{
    GArray *idle = planner->idle_cells;
    uint32_t cell =
        idle->len ? g_array_index(idle, uint32_t, idle->len - 1) : (uint32_t)planner->header.cells++;
    if (idle->len)
        g_array_set_size(idle, idle->len - 1);
    if (block >= planner->cell_of_block->len)
        g_array_set_size(planner->cell_of_block, block + 1);
    return g_array_index(planner->cell_of_block, uint32_t, block) = cell;
}

static void plan_allocation(struct planner *planner, struct lane *lane, const struct event *event)
{
    struct step step = {.kind = STEP_MALLOC, .cell = take_cell(planner, event->block), .amount = event->size};
    if (event->how == TRACE_CALLOC || event->how == TRACE_REALLOC) {
        step.kind = event->how == TRACE_CALLOC ? STEP_CALLOC : STEP_REALLOC;
    } else if (event->alignment != 0) {
        step.kind = STEP_ALIGNED;
        step.alignment_log2 = (uint8_t)floor_log2(2 * CLAMP(event->alignment, sizeof(void *), GIB) - 1);
    }
    add_step(planner, lane, step);
    planner->live_bytes += event->size;
    planner->plan->peak_bytes = MAX(planner->plan->peak_bytes, planner->live_bytes);
    lane->growth += (int64_t)MIN(event->size, UINT32_MAX);
    if (lane->growth > lane->most_growth) {
        planner->drift += (uint64_t)(lane->growth - lane->most_growth);
        lane->most_growth = lane->growth;
    }
}

static void plan_release(struct planner *planner, struct lane *lane, const struct event *event)
{
    uint32_t cell = g_array_index(planner->cell_of_block, uint32_t, event->block);
    bool resizes = event->kind == CALL_RELEASE && event->how == TRACE_RESIZE;
    add_step(planner, lane,
             (struct step){.kind = resizes ? STEP_TAKE : STEP_FREE, .cell = cell, .amount = event->size});
    g_array_append_val(planner->emptied_cells, cell);
    planner->live_bytes -= event->size;
    planner->plan->calls -= resizes; /* the two halves are one call */
    lane->growth -= (int64_t)MIN(event->size, UINT32_MAX);
}

static void plan_event(struct planner *planner, const struct event *event)
{
    if (event->kind != CALL_ALLOCATION && event->kind != CALL_RELEASE && event->kind != CALL_LOST_RELEASE)
        return;
    struct lane *lane = enter_lane(planner, event);
    planner->plan->calls++;
    if (event->kind == CALL_ALLOCATION)
        plan_allocation(planner, lane, event);
    else
        plan_release(planner, lane, event);
    if (++planner->round_events == ROUND_EVENTS ||
        planner->drift > MAX(LEAST_DRIFT, planner->plan->peak_bytes / DRIFT_DIVISOR))
        end_round(planner);
}

static void plan_events(struct planner *planner, struct trace *trace)
{
    g_autoptr(Events) source = events_open(trace);
    const struct event *events;
    for (size_t count; !planner->failure && (count = events_read(source, &events)) > 0;)
        for (size_t i = 0; i < count; i++)
            plan_event(planner, &events[i]);
    end_round(planner);
    for (size_t i = 0; i < planner->header.lanes; i++) {
        add_step(planner, &planner->lanes[i], (struct step){.kind = STEP_END});
        flush(planner, &planner->lanes[i]);
    }
}

bool plan_make(struct plan *plan, struct trace *trace, GError **error)
{
    enum { MOST_LANES = 32 * 1024 };
    const struct process_image *image = trace_select_busiest(trace);
    *plan = (struct plan){.descriptor = -1};
    if (image->facts.sample_bytes)
        return fail(error, "%s has only a sample of the calls; record it again without --sample-bytes",
                    trace->path);
    if (image->streams->len > MOST_LANES)
        return fail(error, "%s has more than %d threads at once, which is too many to replay", trace->path,
                    MOST_LANES);
    if ((plan->descriptor = scratch_file_open(error)) < 0)
        return false;
    struct planner planner = {
        .plan = plan, .header.lanes = MAX(image->streams->len, 1), .file_size = sizeof planner.header};
    GArray **arrays[] = {&planner.cell_of_block, &planner.idle_cells, &planner.emptied_cells,
                         &planner.lanes_in_round};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        *arrays[i] = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    planner.lanes = g_new0(struct lane, planner.header.lanes);
    for (size_t i = 0; i < planner.header.lanes; i++, planner.file_size += sizeof(struct plan_page))
        planner.lanes[i].offset = planner.file_size;
    plan_events(&planner, trace);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(*arrays[i]);
    g_free(planner.lanes);
    errno = planner.failure;
    return (!planner.failure && write_at(plan->descriptor, &planner.header, sizeof planner.header, 0)) ||
           fail_errno(error, "cannot write a scratch file (set TMPDIR to a folder with more room)");
}

void plan_clear(struct plan *plan)
{
    if (plan->descriptor >= 0)
        close(plan->descriptor);
}
