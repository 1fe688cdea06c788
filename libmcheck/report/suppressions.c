#include "libmcheck/report/suppressions.h"

#include "libmcheck/format/suppression.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"

#include <errno.h>
#include <string.h>

enum { FRAMES_MATCHED = 64, MODULES = MODULE_CHUNKS * MODULE_CHUNK_ENTRIES };

/* A set of kinds has a bit for each.  This one says that the set has been worked out. */
enum { KINDS_KNOWN = 1u << FINDING_NONE };
_Static_assert(SUPPRESS_ANY < 32, "a set of kinds is a uint32_t");

/* Each rule is a byte for its kind and then its pattern.  They overwrite the file's text, which is longer. */
static char *rules, *rules_end;

static uint32_t kinds_hidden_everywhere;
static uint32_t *kinds_hidden_in; /* by module number */

static uint32_t kinds_of(unsigned kind)
{
    return kind == SUPPRESS_ANY ? UINT32_MAX : 1u << kind;
}

/* Valgrind's entries start with a function, and so never match here. */
static void add_rule(const struct suppression_rule *rule, void *context)
{
    (void)context;
    if (rule->kind == SUPPRESS_VALGRIND)
        return;
    if (suppression_matches(rule->pattern, ""))
        kinds_hidden_everywhere |= kinds_of(rule->kind);
    *rules_end++ = (char)rule->kind;
    for (const char *next = rule->pattern; (*rules_end++ = *next++);)
        continue;
}

static bool load(const char *path, struct text *error)
{
    long size = os_file_size(path);
    if (size > SUPPRESSIONS_MAX_SIZE) {
        text_add(error, " too large for a list of suppressions");
        return false;
    }
    if (size >= 0) {
        rules = rules_end = os_map_internal((size_t)size + 1);
        kinds_hidden_in = os_map_internal(MODULES * sizeof *kinds_hidden_in);
        size = rules && kinds_hidden_in ? os_read_file(path, rules, (size_t)size + 1) : -ENOMEM;
    }
    if (size < 0) {
        text_format(error, " cannot read this file of suppressions (errno %ld)", -size);
        return false;
    }
    return suppression_parse(rules, (size_t)size, add_rule, NULL, error);
}

bool suppressions_start(const char *path, struct text *error)
{
    char buffer[512];
    struct text problem = TEXT_IN(buffer);
    if (!*path || load(path, &problem))
        return true;
    text_escaped(error, path, SIZE_MAX);
    text_format(error, ":%s", text_string(&problem));
    return false;
}

/* The rules are tried once for each module.  Relaxed: threads that race here store the same answer. */
static uint32_t kinds_hidden_by_module(const struct loaded_module *module)
{
    uint32_t kinds = __atomic_load_n(&kinds_hidden_in[module->number], __ATOMIC_RELAXED);
    if (kinds & KINDS_KNOWN)
        return kinds;
    for (const char *rule = rules; rule < rules_end; rule += strlen(rule) + 1)
        if (suppression_matches_path(rule + 1, module_path(module)))
            kinds |= kinds_of((unsigned)*rule);
    __atomic_store_n(&kinds_hidden_in[module->number], kinds | KINDS_KNOWN, __ATOMIC_RELAXED);
    return kinds;
}

static uint32_t kinds_hidden_by_stack(uint32_t stack)
{
    struct stack_frame frames[FRAMES_MATCHED];
    uint32_t kinds = 0;
    for (unsigned i = stack_frames(stack, frames, FRAMES_MATCHED); i-- > 0;)
        if (frames[i].module)
            kinds |= kinds_hidden_by_module(frames[i].module);
    return kinds;
}

bool suppressions_hide(const struct finding *finding)
{
    if (rules == rules_end)
        return false;
    uint32_t kinds =
        kinds_hidden_everywhere | kinds_hidden_by_stack(finding_stack(finding, finding_main_stack(finding))) |
        kinds_hidden_by_stack(finding->block.allocated_at) | kinds_hidden_by_stack(finding->block.freed_at);
    return kinds & kinds_of(finding->kind);
}
