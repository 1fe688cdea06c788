#include "cli/triage/tally.h"

#include "cli/base/order.h"
#include "cli/target/symbols/symbols.h"
#include "cli/triage/copies.h"
#include "cli/triage/views.h"

struct tally {
    GMutex lock; /* also for the caches of cli/model, which no reader touches outside it */
    struct symbols *symbols;
    GHashTable *by_key;
    GPtrArray *bugs, *occurrences;
};

struct tally *tally_new(const char *sysroot, const char *executable)
{
    struct tally *tally = g_new(struct tally, 1);
    *tally = (struct tally){
        .symbols = symbols_new(sysroot, executable),
        .by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .bugs = g_ptr_array_new_with_free_func((GDestroyNotify)bug_free),
        .occurrences = g_ptr_array_new_with_free_func(g_free),
    };
    g_mutex_init(&tally->lock);
    return tally;
}

void tally_free(struct tally *tally)
{
    g_mutex_clear(&tally->lock);
    symbols_free(tally->symbols);
    g_hash_table_unref(tally->by_key);
    g_ptr_array_unref(tally->bugs);
    g_ptr_array_unref(tally->occurrences);
    g_free(tally);
}

bool sighting_start(struct sighting *sighting, const char *kind, enum source source)
{
    unsigned number = FINDING_NONE + 1;
    while (number < ALL_FINDING_KINDS && g_strcmp0(kind, finding_kind_name(number)) != 0)
        number++;
    if (number == ALL_FINDING_KINDS)
        return false;
    struct finding facts = {.kind = number < FINDING_KINDS ? (uint8_t)number : FINDING_NONE};
    *sighting = (struct sighting){.finding = resolved_finding_new(&facts, NULL, NULL), .source = source};
    sighting->finding->reaction = number < FINDING_KINDS ? REACTION_NONE : (enum reaction)number;
    return true;
}

gint64 parse_time(const char *text)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, utc) : NULL;
    return time ? MAX(g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time), 0) : 0;
}

/* Names that came with the frames are kept where the module's file is not here.  Returns false if any were:
 * they lack the calls that a fingerprint is made of. */
static bool resolve_stack(struct symbols *symbols, struct call_stack *stack)
{
    struct call_stack resolved = {0};
    bool all_ours = true;
    for (size_t first = 0, last = 0; last < stack->count; last++) {
        const struct frame *frame = &stack->frames[last];
        if (frame->inlined && last + 1 < stack->count)
            continue;
        size_t start = resolved.count;
        struct frame place = {frame->address, frame->module, frame->build_id, .offset = frame->offset};
        symbols_resolve(symbols, &place, &resolved);
        if (frame->function && (resolved.count == start || !resolved.frames[start].function)) {
            all_ours = false;
            for (resolved.count = start; first <= last; first++)
                call_stack_append(&resolved, &stack->frames[first]);
        }
        first = last + 1;
    }
    call_stack_clear(stack);
    *stack = resolved;
    return all_ours;
}

/* Returns whether the finding's fingerprint is the one that a log or a core of it would get. */
static bool identify(struct symbols *symbols, const struct sighting *sighting)
{
    struct resolved_finding *finding = sighting->finding;
    bool all_ours = resolve_stack(symbols, &finding->failed_at);
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        all_ours &= resolve_stack(symbols, resolved_finding_stack(finding, role));
    if (all_ours)
        finding->identity = (struct identity){0};
    struct resolved_finding placed = *finding;
    placed.facts.flags |= sighting->is_brief ? FINDING_AT_ACCESS : 0;
    finding->identity = resolved_finding_identity(&placed);
    return all_ours;
}

static bool has_identifying_frames(const struct resolved_finding *finding)
{
    const struct call_stack *stack;
    for (unsigned i = 0; (stack = resolved_finding_identifying_stack(finding, i)); i++)
        if (stack->count > 0)
            return true;
    return false;
}

static struct bug *find_bug(struct tally *tally, const struct sighting *sighting)
{
    /* With no stacks, the program is all that tells two bugs of one kind apart. */
    const struct resolved_finding *finding = sighting->finding;
    g_autofree char *key = g_strconcat(finding->identity.fingerprint, " ", resolved_finding_kind(finding),
                                       " ", has_identifying_frames(finding) ? NULL : sighting->program, NULL);
    struct bug *bug = g_hash_table_lookup(tally->by_key, key);
    if (!bug) {
        bug = bug_new(finding->identity.fingerprint);
        g_ptr_array_add(tally->bugs, bug);
        g_hash_table_insert(tally->by_key, g_steal_pointer(&key), bug);
    }
    return bug;
}

/* The answer does not depend on which input was read first. */
static bool tells_more(const struct sighting *sighting, uint64_t detail, const struct input *input,
                       const struct bug *bug)
{
    if (!bug->finding)
        return true;
    int order = COMPARE(detail, bug->detail);
    order = order ? order : COMPARE(sighting->event != NULL, bug->event != NULL);
    return order ? order > 0 : input->index < bug->best_input->index;
}

static struct occurrence *occurrence_of(const struct sighting *sighting, const struct input *input)
{
    const struct finding *facts = &sighting->finding->facts;
    gint64 time = sighting->time ? sighting->time : input->modified;
    struct occurrence occurrence = {
        .input = input,
        .host = sighting->host,
        .program = sighting->program,
        .address = facts->address,
        .count = facts->count,
        .leaked_bytes = facts->kind == FINDING_LEAK ? facts->leaked_bytes : 0,
        .first_seen = time,
        .last_seen = time,
        .process = sighting->finding->process,
        .source = (uint8_t)sighting->source,
        .is_dated = sighting->time != 0,
    };
    return g_memdup2(&occurrence, sizeof occurrence);
}

struct occurrence *tally_add(const struct reading *reading, const struct sighting *sighting)
{
    struct tally *tally = reading->tally;
    struct occurrence *occurrence = occurrence_of(sighting, reading->input);
    g_mutex_lock(&tally->lock);
    bool is_ours = identify(tally->symbols, sighting);
    struct bug *bug = occurrence->bug = find_bug(tally, sighting);
    g_ptr_array_add(tally->occurrences, occurrence);
    uint64_t detail = finding_detail(sighting->finding);
    bool is_best = tells_more(sighting, detail, reading->input, bug);
    resolved_finding_free(is_best ? bug->finding : sighting->finding);
    g_free(is_best ? bug->event : sighting->event);
    if (is_best) {
        bug->finding = sighting->finding;
        bug->detail = detail;
        bug->event = sighting->event;
        bug->best_input = reading->input;
        bug->has_foreign_fingerprint = !is_ours;
    }
    g_mutex_unlock(&tally->lock);
    return occurrence;
}

GPtrArray *tally_finish(struct tally *tally)
{
    mark_copies(tally->occurrences);
    for (unsigned i = 0; i < tally->occurrences->len; i++) {
        struct occurrence *occurrence = tally->occurrences->pdata[i];
        g_ptr_array_add(occurrence->bug->occurrences, occurrence);
    }
    join_views(tally->bugs);
    GPtrArray *bugs = g_ptr_array_new_with_free_func((GDestroyNotify)bug_free);
    for (unsigned i = 0; i < tally->bugs->len; i++) {
        struct bug *bug = tally->bugs->pdata[i];
        if (bug->occurrences->len == 0)
            continue;
        bug_sum_up(bug);
        g_ptr_array_add(bugs, g_steal_pointer(&tally->bugs->pdata[i]));
    }
    g_ptr_array_sort(bugs, bugs_compare);
    return bugs;
}

static int compare_texts(const void *left, const void *right)
{
    return g_strcmp0(*(char *const *)left, *(char *const *)right);
}

GPtrArray *tally_missing_symbols(const struct tally *tally)
{
    GPtrArray *problems = g_ptr_array_ref((GPtrArray *)symbols_problems(tally->symbols));
    g_ptr_array_sort(problems, compare_texts);
    return problems;
}
