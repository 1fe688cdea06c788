#include "cli/run/hunt.h"

#include "cli/base/preload.h"
#include "cli/base/shell.h"
#include "cli/model/hunt_command.h"
#include "cli/run/trial.h"
#include "libmcheck/format/layout.h"

#include <string.h>

enum { MOST_HUNTS = 10 };

/* The search for the write behind one finding. */
struct search {
    const struct runner *runner;
    const struct resolved_finding *late;   /* the damage, as it was found after the event */
    struct resolved_finding *write, *read; /* caught at the access */
    bool came_back;                        /* as damage found later, again */
};

static const struct frame *site_of(const struct resolved_block *block)
{
    return block->allocated_at.count && block->allocated_at.frames[0].module ? &block->allocated_at.frames[0]
                                                                             : NULL;
}

/* A site inside strdup or a wrapper serves many callers, so all frames that both stacks have must agree. */
static bool same_origin(const struct resolved_block *a, const struct resolved_block *b)
{
    size_t count = MIN(a->allocated_at.count, b->allocated_at.count);
    for (size_t i = 0; i < count; i++)
        if (frame_site(&a->allocated_at.frames[i]) != frame_site(&b->allocated_at.frames[i]))
            return false;
    return count > 0;
}

bool hunt_is_same_fault(const struct resolved_finding *late, const struct resolved_finding *other)
{
    if (other->facts.kind == late->facts.kind && same_origin(&late->block, &other->block))
        return true;
    return late->facts.flags & FINDING_NEIGHBOUR_SUSPECT && same_origin(&late->neighbour, &other->block) &&
           (other->facts.kind == FINDING_OVERFLOW || other->facts.kind == FINDING_UNDERFLOW);
}

static void inspect(const struct trial *trial, void *context)
{
    struct search *search = context;
    const GPtrArray *findings = trial->ledger->findings;
    for (unsigned i = 0; i < findings->len; i++) {
        struct resolved_finding *finding = runner_resolve(search->runner, findings->pdata[i]);
        struct resolved_finding **slot =
            finding->facts.access == ACCESS_READ ? &search->read : &search->write;
        bool related = hunt_is_same_fault(search->late, finding);
        bool at_access = finding->facts.flags & FINDING_AT_ACCESS;
        search->came_back |= related && !at_access;
        if (related && at_access && !*slot)
            *slot = finding;
        else
            resolved_finding_free(finding);
    }
}

static void plan(GPtrArray *attempts, const struct resolved_block *block, bool before, size_t alignment)
{
    const struct frame *frame = site_of(block);
    if (!frame)
        return;
    g_autofree char *site = preload_option("guard_site", frame_site(frame));
    g_ptr_array_add(attempts, g_strdup_printf("%s:guard_side=%s:guard_align=%zu", site,
                                              before ? "before" : "after", alignment));
}

/* The largest alignment at which the first damaged byte lies in the guard page. */
static size_t alignment_to_catch(const struct finding *facts)
{
    size_t alignment = MIN_ALIGNMENT;
    while (facts->kind == FINDING_OVERFLOW && alignment > 1 &&
           align_up(facts->block.size, alignment) > facts->address - facts->block.address)
        alignment /= 2;
    return alignment;
}

/* The options to try, likeliest first. */
static GPtrArray *plan_attempts(const struct resolved_finding *late, struct hunt advice)
{
    GPtrArray *attempts = g_ptr_array_new_with_free_func(g_free);
    size_t alignment = alignment_to_catch(&late->facts);
    plan(attempts, &late->block, advice.before, alignment);
    if (late->facts.flags & FINDING_NEIGHBOUR_SUSPECT)
        plan(attempts, &late->neighbour, late->neighbour.address > late->block.address, MIN_ALIGNMENT);
    /* For a program that fails on unaligned blocks: the write may still reach the guard of an aligned one. */
    if (alignment < sizeof(void *))
        plan(attempts, &late->block, false, sizeof(void *));
    if (alignment < MIN_ALIGNMENT)
        plan(attempts, &late->block, false, MIN_ALIGNMENT);
    /* For a site whose blocks differ in size. */
    if (alignment > 1 && late->facts.kind == FINDING_OVERFLOW)
        plan(attempts, &late->block, false, 1);
    return attempts;
}

static void hunt_one(struct runner *runner, struct resolved_finding **entry, struct hunt advice)
{
    struct resolved_finding *late = *entry;
    struct search search = {.runner = runner, .late = late};
    g_autoptr(GPtrArray) attempts = plan_attempts(late, advice);
    unsigned tried = 0;
    while (tried < attempts->len && !search.write &&
           trials_run(runner, (const char *const *)&attempts->pdata[tried], 1, inspect, &search))
        tried++;

    if (search.write) {
        /* It is the same fault, and keeps its identity. */
        search.write->identity = late->identity;
        search.write->facts.count = late->facts.count;
        resolved_finding_note(search.write,
                              "The hunt caught this write in a later run, with MCHECK_OPTIONS=%s",
                              (const char *)attempts->pdata[tried - 1]);
        *entry = search.write;
        resolved_finding_free(late);
    } else if (tried == 0) {
        resolved_finding_note(late, "There was no hunt: %s.",
                              attempts->len ? "the command was not run again"
                                            : "the block's site is unknown");
    } else if (search.read) {
        const struct frame *frame = call_stack_own_frame(&search.read->stack);
        resolved_finding_note(late,
                              "The hunt did not catch the write: a bad read of the block came first, in %s.",
                              frame ? frame_name(frame) : "unknown code");
    } else if (search.came_back) {
        resolved_finding_note(late,
                              "The hunt did not catch the write: the damage came back, but short of any "
                              "guard page that the program can stand.");
    } else {
        resolved_finding_note(
            late, "The hunt did not catch the write: the error did not come back in %u later run%s.", tried,
            plural(tried));
    }
    resolved_finding_free(search.read);
}

void hunt_findings(struct runner *runner, GPtrArray *findings)
{
    for (unsigned i = 0, hunts = 0; i < findings->len; i++) {
        struct resolved_finding **entry = (struct resolved_finding **)&findings->pdata[i];
        struct hunt advice;
        if (!finding_hunt(&(*entry)->facts, &advice) || (*entry)->failed_at.count)
            continue;
        if (hunts++ < MOST_HUNTS)
            hunt_one(runner, entry, advice);
        else
            resolved_finding_note(*entry, "There was no hunt: only the first %d findings get one.",
                                  MOST_HUNTS);
    }
}

void hunt_offer(const struct run_settings *settings, GPtrArray *findings)
{
    const char *options = g_getenv(OPTIONS_VARIABLE);
    g_autofree char *quoted = options && *options ? shell_quote(options) : NULL;
    g_autofree char *variables = quoted ? g_strconcat(OPTIONS_VARIABLE "=", quoted, NULL) : g_strdup("");
    g_autofree char *flags = g_strconcat(settings->keep_going ? " --keep-going" : "",
                                         settings->level ? " --level " : NULL, settings->level, NULL);
    g_autofree char *command = shell_join((const char *const *)settings->argv);
    findings_offer_hunt(findings, variables, flags, command);
}
