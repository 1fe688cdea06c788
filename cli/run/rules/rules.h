/* The rules of a run's suppression files, as they were read. */
#pragma once

#include "cli/base/error.h"
#include "libmcheck/format/suppression.h"

#include <sys/stat.h>

/* A baseline's pattern is this, a fingerprint, and perhaps the separator and a statement (struct identity).
 */
#define FINGERPRINT_PREFIX "fingerprint="
#define STATEMENT_SEPARATOR "/"

enum rule_form { RULE_PATTERN, RULE_FINGERPRINT, RULE_VALGRIND };

struct rule {
    const char *pattern; /* lies in its file's `parsed`; one of Valgrind's is as valgrind_parse leaves it */
    uint32_t line;
    uint32_t
        first_copy; /* the index of the first rule that says the same, which is the one that is matched */
    uint8_t form;   /* enum rule_form */
    uint8_t kind;   /* as in struct suppression_rule; in one of Valgrind's, its subjects */
    bool used;
};

struct rule_file {
    char *name;
    struct stat status;
    char *text;   /* as it was, in UTF-8 */
    char *parsed; /* a copy, cut into patterns */
    unsigned first_rule, end_rule;
    bool is_valgrinds; /* it has Valgrind's entries, and nothing of ours */
};

struct suppressions {
    GPtrArray *files; /* struct rule_file */
    GArray *rules;    /* struct rule, in the order of files and lines */
    unsigned
        applied; /* how many of `rules` apply; any others are of a baseline that is only to be rewritten */
    const struct rule_file *rewritten; /* what a new baseline starts from, or NULL */
    uint32_t kinds_not_sought;         /* a bit for each kind of finding that this run could not have had */
    struct rule_index *index;          /* see match.h */
};

static inline struct rule *rule_at(const struct suppressions *suppressions, unsigned index)
{
    return &g_array_index(suppressions->rules, struct rule, index);
}

static inline bool rule_is_used(const struct suppressions *suppressions, const struct rule *rule)
{
    return rule_at(suppressions, rule->first_copy)->used;
}

static inline bool rule_has_kind(const struct rule *rule, unsigned kind)
{
    return rule->kind == SUPPRESS_ANY || rule->kind == kind;
}
