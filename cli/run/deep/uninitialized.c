#include "cli/run/deep/uninitialized.h"

#include "cli/base/order.h"
#include "cli/run/deep/culprit.h"
#include "cli/run/hunt.h"

#include <inttypes.h>

/* Between them they set every bit.  The first makes numbers negative and huge, and pointers invalid; the
 * second is a true bool and a small count. */
static const uint8_t fills[] = {0xfe, 0x01};

enum {
    MOST_INQUIRIES = 20,
    MOST_FAILED_INQUIRIES = 3,
    REPEATS = 3,            /* of a symptom, before it is traced */
    PAIRS_WITHOUT_READ = 6, /* more of those, where no read is seen */
    MOST_LISTED_UNSTEADY = 10,
    WIDEST_VALUE = 8,
};

struct search {
    struct inquiry inquiry;
    GPtrArray *origins; /* struct allocating_stack, by fingerprint; NULL until they are needed */
    GPtrArray *found;   /* struct resolved_finding, which the study owns */
    GPtrArray *blamed;  /* the struct allocating_stack of each */
    unsigned inquiries, failures;
};

static int compare_origins(const void *left, const void *right)
{
    return COMPARE((*(struct allocating_stack *const *)left)->fingerprint,
                   (*(struct allocating_stack *const *)right)->fingerprint);
}

static void repeat_reference(struct search *search)
{
    g_autoptr(Sample) sample = study_repeat_reference(search->inquiry.study, !search->origins);
    if (sample && !search->origins) {
        search->origins = g_ptr_array_ref(sample->stacks);
        g_ptr_array_sort(search->origins, compare_origins);
    }
}

static bool find_symptom(struct search *search)
{
    struct inquiry *inquiry = &search->inquiry;
    const struct conduct *reference = inquiry->study->reference->conduct;
    g_autoptr(GPtrArray) filled = g_ptr_array_new_with_free_func((GDestroyNotify)conduct_free);
    inquiry->study->task = "filling new blocks";
    inquiry->plan.limit = (struct byte_rank){.stack = UINT64_MAX};
    while (filled->len < REPEATS) {
        g_autoptr(Sample) sample = study_run(inquiry->study, &inquiry->plan, "");
        if (!sample)
            return false;
        g_ptr_array_add(filled, g_steal_pointer(&sample->conduct));
        if (!symptom_find(reference, filled, &inquiry->symptom)) {
            /* What differed only once is unsteady too. */
            for (unsigned i = 0; filled->len > 1 && i < filled->len; i++)
                conduct_learn(inquiry->study->reference->conduct, filled->pdata[i]);
            return false;
        }
        repeat_reference(search);
        if (!symptom_find(reference, filled, &inquiry->symptom))
            return false;
    }
    return !inquiry->study->is_cut_short;
}

/* Other processes may have a block of the same stack and number. */
static const struct resolved_finding *choose_read(const struct sample *sample, struct symptom symptom)
{
    const struct resolved_finding *chosen = NULL;
    for (unsigned i = 0; i < sample->findings->len; i++) {
        const struct resolved_finding *finding = sample->findings->pdata[i];
        if (finding->facts.kind != FINDING_UNINITIALIZED || finding->facts.length == 0 ||
            finding->facts.flags & FINDING_BAD_VALUE)
            continue;
        if (finding->commands->len && g_str_equal(finding->commands->pdata[0], symptom.actor->name))
            return finding;
        chosen = chosen ? chosen : finding;
    }
    return chosen;
}

/* The whole block is filled first, which shows how many bytes are unwritten.  But another of them may end the
 * program before ours is read, so then the fill stops after ours. */
static struct resolved_finding *catch_read(struct inquiry *inquiry, const struct culprit *culprit,
                                           char **options)
{
    struct study *study = inquiry->study;
    const uint64_t ends[] = {MAX(culprit->size, UINT32_MAX), (culprit->offset | (WIDEST_VALUE - 1)) + 1};
    struct plan plan = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_autoptr(GString) list = g_string_new(NULL);
        g_string_printf(list, "watch_stack=0x%" PRIx64 ":watch_block=%" PRIu64 ":watch_offset=%" PRIu64,
                        culprit->origin->fingerprint, culprit->block, culprit->offset);
        if (ends[i] != UINT32_MAX)
            g_string_append_printf(list, ":watch_end=%" PRIu64, ends[i]);
        g_autoptr(Sample) sample = study_run(study, &plan, list->str);
        const struct resolved_finding *read = sample ? choose_read(sample, inquiry->symptom) : NULL;
        if (read) {
            *options = g_strdup(list->str);
            return runner_resolve(study->runner, read);
        }
    }
    return NULL;
}

static struct resolved_finding *new_finding_without_read(const struct inquiry *inquiry,
                                                         const struct culprit *culprit)
{
    const struct finding facts = {
        .kind = FINDING_UNINITIALIZED,
        .arena = NO_ARENA,
        .address = culprit->address + culprit->offset,
        .length = 1,
        .count = 1,
        .block = {culprit->address, culprit->size, .state = BLOCK_LIVE, .arena = NO_ARENA},
    };
    struct resolved_finding *finding = resolved_finding_new(&facts, NULL, NULL);
    finding->block.allocated_at = runner_resolve_stack(inquiry->study->runner, &culprit->origin->frames);
    if (inquiry->symptom.actor->kind == ACTOR_COMMAND)
        g_ptr_array_add(finding->commands, g_strdup(inquiry->symptom.actor->name));
    return finding;
}

static void explain(const struct inquiry *inquiry, const struct culprit *culprit,
                    struct resolved_finding *finding)
{
    struct symbols *symbols = inquiry->study->runner->symbols;
    uint64_t size = finding->block.size;
    const char *member = symbols_member(symbols, &finding->block.allocated_at, size, culprit->offset);
    if (!member)
        member = symbols_member(symbols, &finding->stack, size, culprit->offset);
    g_autofree char *label = member ? g_strdup_printf(" (%s)", member) : g_strdup("");
    g_autofree char *change = symptom_describe(inquiry->symptom);
    uint64_t length = finding->facts.length;
    resolved_finding_note(finding, "Never written: %" PRIu64 " byte%s at offset %" PRIu64 "%s.", length,
                          plural(length), finding->facts.address - finding->block.address, label);
    resolved_finding_note(finding, "When byte %" PRIu64 " holds 0x%02x rather than 0, that changes %s.",
                          culprit->offset, inquiry->plan.fill, change);
}

/* NULL if the evidence is too weak. */
static struct resolved_finding *make_finding(struct inquiry *inquiry, struct culprit *culprit)
{
    g_autofree char *options = NULL;
    inquiry->study->task = "watching for a read";
    struct resolved_finding *finding = catch_read(inquiry, culprit, &options);
    if (!finding && !culprit_repeats(inquiry, culprit, PAIRS_WITHOUT_READ))
        return NULL;
    if (!finding)
        finding = new_finding_without_read(inquiry, culprit);
    explain(inquiry, culprit, finding);
    study_offer_repeat(inquiry->study, finding, options);
    return finding;
}

static size_t common_frames(const struct call_stack *a, const struct call_stack *b)
{
    size_t count = 0;
    while (count < MIN(a->count, b->count) && a->frames[count].module == b->frames[count].module &&
           a->frames[count].offset == b->frames[count].offset)
        count++;
    return count;
}

/* From now on, blocks hold zeros if their stack begins with this many of the origin's frames. */
static void settle(struct search *search, const struct allocating_stack *origin, size_t frames)
{
    struct stack_list *settled = &search->inquiry.plan.settled;
    for (unsigned i = 0; i < search->origins->len && settled->count < MOST_LISTED; i++) {
        const struct allocating_stack *other = search->origins->pdata[i];
        if (other == origin || common_frames(&origin->frames, &other->frames) >= frames)
            settled->stacks[settled->count++] = other->fingerprint;
    }
}

static bool have_same_reader(const struct resolved_finding *a, const struct resolved_finding *b)
{
    const struct frame *one = call_stack_own_frame(&a->stack), *other = call_stack_own_frame(&b->stack);
    return one && other ? frame_site(one) == frame_site(other)
                        : one == other && a->block.size == b->block.size;
}

/* The first run may have crashed on the same bytes, with less to say about them. */
static void drop_crashes_explained_by(GPtrArray *findings, const struct resolved_finding *finding)
{
    for (unsigned i = findings->len; i-- > 0;) {
        const struct resolved_finding *crash = findings->pdata[i];
        if (crash->facts.kind == FINDING_UNINITIALIZED && crash->facts.flags & FINDING_BAD_VALUE &&
            (hunt_is_same_fault(crash, finding) || have_same_reader(crash, finding)))
            g_ptr_array_remove_index(findings, i);
    }
}

/* One constructor has many callers.  Once the same bug comes up through a second, all of them are settled. */
static void record(struct search *search, const struct allocating_stack *origin,
                   struct resolved_finding *finding)
{
    for (unsigned i = 0; i < search->found->len; i++) {
        const struct allocating_stack *earlier = search->blamed->pdata[i];
        size_t frames = common_frames(&origin->frames, &earlier->frames);
        if (frames > 0 && have_same_reader(search->found->pdata[i], finding)) {
            settle(search, origin, frames);
            resolved_finding_free(finding);
            return;
        }
    }
    settle(search, origin, SIZE_MAX);
    drop_crashes_explained_by(search->inquiry.study->findings, finding);
    g_ptr_array_add(search->inquiry.study->findings, finding);
    g_ptr_array_add(search->found, finding);
    g_ptr_array_add(search->blamed, (void *)origin);
}

static void trace_symptom(struct search *search)
{
    struct inquiry *inquiry = &search->inquiry;
    struct culprit culprit;
    inquiry->study->task = "tracing a difference to its byte";
    struct resolved_finding *finding =
        culprit_find(inquiry, search->origins, &culprit) ? make_finding(inquiry, &culprit) : NULL;
    if (finding) {
        record(search, culprit.origin, finding);
        return;
    }
    g_autofree char *change = symptom_describe(inquiry->symptom);
    study_note_gap(inquiry->study,
                   "what new blocks hold seemed to change %s, but that was not traced to any byte", change);
    inquiry->symptom.actor->is_unsteady[inquiry->symptom.aspect] = true;
    search->failures++;
}

static void note_unsteady(struct study *study)
{
    g_autoptr(GPtrArray) sentences = conduct_describe_unsteady(study->reference->conduct);
    for (unsigned i = 0; i < MIN(sentences->len, MOST_LISTED_UNSTEADY); i++)
        study_note_gap(study, "%s", (const char *)sentences->pdata[i]);
    if (sentences->len > MOST_LISTED_UNSTEADY)
        study_note_gap(study, "so do %u more programs", sentences->len - MOST_LISTED_UNSTEADY);
}

void uninitialized_search(struct study *study)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    g_autoptr(GPtrArray) blamed = g_ptr_array_new();
    struct search search = {.inquiry.study = study, .found = found, .blamed = blamed};
    bool gave_up = false;
    for (size_t i = 0; i < G_N_ELEMENTS(fills) && !gave_up; i++) {
        search.inquiry.plan.fill = fills[i];
        while (!gave_up && find_symptom(&search)) {
            gave_up = search.inquiries++ == MOST_INQUIRIES || search.failures == MOST_FAILED_INQUIRIES ||
                      search.inquiry.plan.settled.count == MOST_LISTED;
            if (!gave_up)
                trace_symptom(&search);
        }
    }
    if (gave_up)
        study_note_gap(study,
                       "there may be more uninitialised reads: the search stopped after %u differences",
                       search.inquiries - 1);
    note_unsteady(study);
    if (search.origins)
        g_ptr_array_unref(search.origins);
}
