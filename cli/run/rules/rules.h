/* The rules of a run's suppression files, as they were read. */
#pragma once

#include "cli/base/error.h"
#include "libmcheck/format/suppression.h"

#include <sys/stat.h>

/* A baseline's pattern is this prefix and an identity: a fingerprint, and perhaps a statement.  For a bad
 * write that was caught in the act, the identity of its damage follows (see match.h). */
#define FINGERPRINT_PREFIX "fingerprint="
#define STATEMENT_SEPARATOR "/"
#define DAMAGE_SEPARATOR "+"
#define FIRST_HEADING SUPPRESSIONS_HEADING "1"

enum rule_form { RULE_PATTERN, RULE_FINGERPRINT, RULE_VALGRIND };

struct rule {
    const char *pattern; /* lies in its file's `parsed`; one of Valgrind's is as valgrind_parse leaves it */
    uint32_t line;
    uint32_t
        first_copy; /* the index of the first rule that says the same, which is the one that is matched */
    uint8_t form;   /* enum rule_form */
    uint8_t kind;   /* as in struct suppression_rule; in one of Valgrind's, its subjects */
    bool used;
    bool used_for_damage; /* its second identity covered something */
};

struct rule_file {
    char *name;
    struct stat status;
    char *text;   /* as it was, in UTF-8 */
    char *parsed; /* a copy, cut into patterns */
    unsigned first_rule, end_rule;
    bool has_first_heading; /* so its fingerprints may be of version 1 */
    bool is_valgrinds;      /* it has Valgrind's entries, and nothing of ours */
};

struct suppressions {
    GPtrArray *files; /* struct rule_file */
    GArray *rules;    /* struct rule, in the order of files and lines */
    unsigned
        applied; /* how many of `rules` apply; any others are of a baseline that is only to be rewritten */
    const struct rule_file *rewritten; /* what a new baseline starts from, or NULL */
    char *baseline_path;               /* where that goes; NULL for a stream */
    bool rewrites_in_place;            /* `rewritten` was read from there */
    uint32_t kinds_not_sought;         /* a bit for each kind of finding that this run could not have had */
    struct rule_index *index;          /* see match.h */
};

static inline struct rule *rule_at(const struct suppressions *suppressions, unsigned index)
{
    return &g_array_index(suppressions->rules, struct rule, index);
}

static inline bool rule_is_used(const struct suppressions *suppressions, const struct rule *rule)
{
    const struct rule *first = rule_at(suppressions, rule->first_copy);
    return first->used || first->used_for_damage;
}

/* Whether such an error may be caught in the act in one run, and found later by its damage in another. */
static inline bool kind_leaves_damage(unsigned kind)
{
    return kind == FINDING_OVERFLOW || kind == FINDING_UNDERFLOW || kind == FINDING_USE_AFTER_FREE;
}

static inline bool rule_has_kind(const struct rule *rule, unsigned kind)
{
    return rule->kind == SUPPRESS_ANY || rule->kind == kind;
}
