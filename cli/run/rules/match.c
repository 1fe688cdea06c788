#include "cli/run/rules/match.h"

#include "cli/run/rules/first_fingerprints.h"
#include "cli/run/rules/text_index.h"
#include "cli/run/rules/valgrind.h"

#include <string.h>

/* There is a text index for each form of rule, and one for the second identities of fingerprints. */
enum { INDEX_OF_DAMAGE = RULE_VALGRIND + 1, INDEXES };

struct rule_index {
    GArray *keys[INDEXES];
    /* From an interned name to whether a pattern matches it, for each kind of finding, and for paths apart.
     */
    GHashTable *verdicts[ALL_FINDING_KINDS][2];
};

/* Where a rule has the identity that this index holds, or NULL. */
static const char *digits_of(const struct rule *rule, unsigned index)
{
    if (index == RULE_FINGERPRINT)
        return rule->pattern + strlen(FINGERPRINT_PREFIX);
    const char *separator = strstr(rule->pattern, DAMAGE_SEPARATOR);
    return separator ? separator + 1 : NULL;
}

static guint hash_rule(const void *rule)
{
    return g_str_hash(((const struct rule *)rule)->pattern);
}

static gboolean say_the_same(const void *left, const void *right)
{
    const struct rule *a = left, *b = right;
    return a->kind == b->kind && strcmp(a->pattern, b->pattern) == 0;
}

/* An identity's key is the digits that stand for functions. */
static void add_identity_key(GArray *keys, const char *digits, uint32_t number)
{
    if (!digits)
        return;
    struct text_key key = {digits, (uint32_t)strnlen(digits, FINGERPRINT_FUNCTION_DIGITS), number};
    g_array_append_val(keys, key);
}

static void add_keys(struct rule_index *index, const struct rule *rule, uint32_t number)
{
    if (rule->form == RULE_VALGRIND) {
        valgrind_add_keys(rule->pattern, index->keys[RULE_VALGRIND], number);
    } else if (rule->form == RULE_PATTERN) {
        text_index_add(index->keys[RULE_PATTERN], rule->pattern, "*^$", number);
    } else {
        add_identity_key(index->keys[RULE_FINGERPRINT], digits_of(rule, RULE_FINGERPRINT), number);
        add_identity_key(index->keys[INDEX_OF_DAMAGE], digits_of(rule, INDEX_OF_DAMAGE), number);
    }
}

struct rule_index *rule_index_new(struct suppressions *suppressions)
{
    struct rule_index *index = g_new0(struct rule_index, 1);
    for (size_t form = 0; form < G_N_ELEMENTS(index->keys); form++)
        index->keys[form] = g_array_new(FALSE, FALSE, sizeof(struct text_key));
    g_autoptr(GHashTable) distinct = g_hash_table_new(hash_rule, say_the_same);
    for (unsigned i = 0; i < suppressions->applied; i++) {
        struct rule *rule = rule_at(suppressions, i);
        const struct rule *first = rule->form == RULE_VALGRIND ? NULL : g_hash_table_lookup(distinct, rule);
        if (first) {
            rule->first_copy = first->first_copy;
            continue;
        }
        if (rule->form != RULE_VALGRIND)
            g_hash_table_add(distinct, rule);
        add_keys(index, rule, i);
    }
    for (size_t form = 0; form < G_N_ELEMENTS(index->keys); form++)
        text_index_finish(index->keys[form]);
    return index;
}

void rule_index_free(struct rule_index *index)
{
    if (!index)
        return;
    for (size_t form = 0; form < G_N_ELEMENTS(index->keys); form++)
        g_array_unref(index->keys[form]);
    for (size_t kind = 0; kind < ALL_FINDING_KINDS; kind++)
        for (size_t is_path = 0; is_path < 2; is_path++)
            g_clear_pointer(&index->verdicts[kind][is_path], g_hash_table_unref);
    g_free(index);
}

/* The numbers of the rules in one text index that might match one of the names. */
static GArray *candidates_for(const struct suppressions *suppressions, unsigned index,
                              const char *const *names, size_t count)
{
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        text_index_search(suppressions->index->keys[index], names[i], candidates);
    return candidates;
}

static struct rule *candidate_at(const struct suppressions *suppressions, const GArray *candidates,
                                 unsigned i)
{
    return rule_at(suppressions, g_array_index(candidates, uint32_t, i));
}

static bool match_name(struct suppressions *suppressions, unsigned kind, const char *name, bool is_path)
{
    if (!name)
        return false;
    GHashTable **verdicts = &suppressions->index->verdicts[kind][is_path];
    if (!*verdicts)
        *verdicts = g_hash_table_new(NULL, NULL);
    void *known;
    if (g_hash_table_lookup_extended(*verdicts, name, NULL, &known))
        return known != NULL;
    bool covered = false;
    g_autoptr(GArray) candidates = candidates_for(suppressions, RULE_PATTERN, &name, 1);
    for (unsigned i = 0; i < candidates->len; i++) {
        struct rule *rule = candidate_at(suppressions, candidates, i);
        if (rule_has_kind(rule, kind) && !(covered && rule->used) &&
            (is_path ? suppression_matches_path : suppression_matches)(rule->pattern, name))
            covered = rule->used = true;
    }
    g_hash_table_insert(*verdicts, (void *)name, GINT_TO_POINTER(covered));
    return covered;
}

static bool match_stack(struct suppressions *suppressions, unsigned kind, const struct call_stack *stack)
{
    bool covered = false;
    for (size_t i = 0; i < stack->count; i++) {
        covered |= match_name(suppressions, kind, stack->frames[i].function, false);
        covered |= match_name(suppressions, kind, stack->frames[i].file, true);
        covered |= match_name(suppressions, kind, stack->frames[i].module, true);
    }
    return covered;
}

static bool match_valgrind(struct suppressions *suppressions, const struct resolved_finding *finding)
{
    if (suppressions->index->keys[RULE_VALGRIND]->len == 0)
        return false;
    struct valgrind_view view = valgrind_view_of(finding);
    g_autoptr(GArray) candidates =
        candidates_for(suppressions, RULE_VALGRIND, (const char *const *)view.names->pdata, view.names->len);
    /* As in Valgrind, the first that matches is enough. */
    bool covered = false;
    for (unsigned i = 0; i < candidates->len && !covered; i++) {
        struct rule *rule = candidate_at(suppressions, candidates, i);
        if (rule->kind & view.subject && valgrind_matches(rule->pattern, &view))
            covered = rule->used = true;
    }
    valgrind_view_clear(&view);
    return covered;
}

bool match_patterns(struct suppressions *suppressions, const struct resolved_finding *finding)
{
    /* Not the neighbour's stacks, nor that of a call which merely noticed the damage. */
    const struct call_stack *stacks[] = {
        finding->reaction != REACTION_NONE ? &finding->stack : resolved_finding_main_stack(finding),
        &finding->block.allocated_at, &finding->block.freed_at, &finding->failed_at};
    unsigned kind = resolved_finding_kind_number(finding);
    /* A pattern that matches the empty name, as "*" does, also covers a finding that has no stacks. */
    bool covered = match_name(suppressions, kind, "", false);
    for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++)
        covered |= match_stack(suppressions, kind, stacks[i]);
    /* LeakSanitizer's stacks start with malloc or its like, and ours with the caller. */
    if (kind == FINDING_LEAK && finding->block.allocated_at.count > 0)
        covered |= match_name(suppressions, kind, finding->block.allocated_at.frames[0].callee, false);
    return match_valgrind(suppressions, finding) || covered;
}

/* The ways in which a line may cover a finding, in the order in which they are tried.  All but the first are
 * for a function that was edited, and only for lines that no earlier way has used. */
enum likeness {
    SAME_IN_ALL,    /* or in the fingerprint, where one of the two has no statement */
    SAME_STATEMENT, /* calls were added or removed before it */
    SAME_CALL,      /* the statement was reworded */
    LIKENESSES
};

static bool is_like(const char *digits, struct identity identity, enum likeness likeness)
{
    const char *end = digits + strcspn(digits, STATEMENT_SEPARATOR DAMAGE_SEPARATOR);
    if (end - digits != FINGERPRINT_DIGITS ||
        memcmp(digits, identity.fingerprint, FINGERPRINT_FUNCTION_DIGITS) != 0)
        return false;
    bool same_call = memcmp(digits, identity.fingerprint, FINGERPRINT_DIGITS) == 0;
    bool has_statements = *end == *STATEMENT_SEPARATOR && identity.statement;
    bool same_statement = has_statements && g_str_has_prefix(end + 1, identity.statement);
    if (likeness == SAME_IN_ALL)
        return same_call && (same_statement || !has_statements);
    return likeness == SAME_STATEMENT ? same_statement : same_call;
}

/* `as_damage` says that either the rule's identity or the finding's is that of a write's damage.  A rule
 * keeps such uses apart, since one bug may show in both ways in one run. */
struct attempt {
    unsigned index;
    struct identity identity;
    bool as_damage;
};

static void match_identity(struct suppressions *suppressions, struct resolved_finding *finding,
                           struct attempt attempt, enum likeness likeness)
{
    if (finding->baseline_line != 0 || !attempt.identity.fingerprint)
        return;
    g_autoptr(GArray) candidates =
        candidates_for(suppressions, attempt.index, &attempt.identity.fingerprint, 1);
    for (unsigned i = 0; i < candidates->len && (likeness == SAME_IN_ALL || finding->baseline_line == 0);
         i++) {
        struct rule *rule = candidate_at(suppressions, candidates, i);
        bool *used = attempt.as_damage ? &rule->used_for_damage : &rule->used;
        if (rule_has_kind(rule, resolved_finding_kind_number(finding)) &&
            (likeness == SAME_IN_ALL || !*used) &&
            is_like(digits_of(rule, attempt.index), attempt.identity, likeness)) {
            *used = true;
            finding->baseline_line = rule->first_copy + 1;
        }
    }
}

struct identity identity_of_damage(const struct resolved_finding *finding)
{
    if (!kind_leaves_damage(resolved_finding_kind_number(finding)) || finding->facts.access == ACCESS_READ ||
        !(finding->facts.flags & FINDING_AT_ACCESS) || finding->block.state == BLOCK_NONE)
        return (struct identity){0};
    struct resolved_finding late = *finding;
    late.facts.flags &= (uint16_t)~FINDING_AT_ACCESS;
    late.identity = (struct identity){0};
    return resolved_finding_identity(&late);
}

/* A write that version 1 knew only by its damage is covered if that damage is. */
static void cover_newly_caught_writes(const GPtrArray *findings)
{
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < findings->len; i++) {
        const struct resolved_finding *finding = findings->pdata[i];
        if (finding->baseline_line != 0 && kind_leaves_damage(resolved_finding_kind_number(finding)))
            g_hash_table_insert(lines, (void *)resolved_finding_fingerprint(finding),
                                GUINT_TO_POINTER(finding->baseline_line));
    }
    for (unsigned i = 0; i < findings->len; i++) {
        struct resolved_finding *finding = findings->pdata[i];
        if (first_version_could_find(finding))
            continue;
        const char *damage = finding->facts.flags & FINDING_AT_ACCESS
                                 ? identity_of_damage(finding).fingerprint
                                 : resolved_finding_fingerprint(finding);
        finding->baseline_line = GPOINTER_TO_UINT(g_hash_table_lookup(lines, damage));
    }
}

void match_first_fingerprints(struct suppressions *suppressions, const GPtrArray *findings)
{
    if (suppressions->index->keys[RULE_FINGERPRINT]->len == 0)
        return;
    for (unsigned guess = 0; guess < FIRST_FINGERPRINT_GUESSES; guess++) {
        g_autoptr(GPtrArray) fingerprints = first_fingerprints(findings, guess);
        for (unsigned i = 0; i < findings->len; i++)
            match_identity(suppressions, findings->pdata[i],
                           (struct attempt){RULE_FINGERPRINT, {fingerprints->pdata[i], NULL}, false},
                           SAME_IN_ALL);
    }
    cover_newly_caught_writes(findings);
}

void match_fingerprints(struct suppressions *suppressions, const GPtrArray *findings)
{
    if (suppressions->index->keys[RULE_FINGERPRINT]->len == 0)
        return;
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        for (unsigned i = 0; i < findings->len; i++) {
            struct resolved_finding *finding = findings->pdata[i];
            struct identity own = resolved_finding_identity(finding);
            const struct attempt attempts[] = {{RULE_FINGERPRINT, own, false},
                                               {RULE_FINGERPRINT, identity_of_damage(finding), true},
                                               {INDEX_OF_DAMAGE, own, true}};
            for (size_t j = 0; j < G_N_ELEMENTS(attempts); j++)
                match_identity(suppressions, finding, attempts[j], likeness);
        }
    }
}
