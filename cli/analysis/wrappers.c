#include "cli/analysis/wrappers.h"

#include <string.h>

enum {
    CALLERS_IF_UNNAMED = 3, /* an offset tells a person little, so its caller is never much worse */
    CALLERS_IF_NAMED = 8,
    UNNAMED_INSIDE = 2, /* a wrapper's own helpers, in a stripped library */
};

struct usage {
    uint64_t smallest, largest;
    const char *callers[CALLERS_IF_NAMED]; /* interned sites */
    unsigned caller_count;
};

struct wrappers {
    char **patterns;
    GHashTable *verdicts; /* from an interned function name */
    GHashTable *usages;   /* from an interned site to struct usage */
    GRegex *names;
};

/* These match a function's name, without arguments.  A bare "alloc" counts only among words that name no
 * particular object: mem_alloc and palloc0 are wrappers, but alloc_node is a site. */
#define PLAIN_WORDS                                                                                         \
    "(_|::|[0-9]|mem(ory)?|raw|safe|checked|try|my|do|sys|os|util|heap|aligned|zero(ed)?|extended|generic|" \
    "default|array|bytes|or|die|impl|internal|py|gc|lua|ngx|ruby)*"

static const char wrapper_names[] =
    "(m|c|z|re)alloc(?!at) | memalign | (str|strn|wcs|mem)_?dup | asprintf"
    "| ^[a-z]?" PLAIN_WORDS "alloc(ate)?" PLAIN_WORDS "$"
    "| ^_?Py(Object|Type)_(GC_|Generic)?(New|Resize|Alloc) | ^luaM_ | ^g_slice_ | ^_obstack_"
    "| ^AllocSet | ^MemoryContextAlloc | ^__rust_ | ^alloc::"
    "| ^operator\\ new | ^(std|__gnu_cxx|__cxxabiv1):: | allocator(_traits)?::";

struct wrappers *wrappers_new(const char *const *patterns)
{
    struct wrappers *wrappers = g_new(struct wrappers, 1);
    *wrappers = (struct wrappers){
        .patterns = g_strdupv((char **)patterns),
        .verdicts = g_hash_table_new(NULL, NULL),
        .usages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .names = g_regex_new(wrapper_names, G_REGEX_EXTENDED | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL),
    };
    return wrappers;
}

void wrappers_free(struct wrappers *wrappers)
{
    if (!wrappers)
        return;
    g_strfreev(wrappers->patterns);
    g_hash_table_unref(wrappers->verdicts);
    g_hash_table_unref(wrappers->usages);
    g_regex_unref(wrappers->names);
    g_free(wrappers);
}

/* "std::vector::push_back" from "void std::vector<int>::push_back<int>(int&&)". */
static char *bare_name(const char *function)
{
    static const char anonymous[] = "(anonymous namespace)::";
    GString *name = g_string_new(NULL);
    size_t depth = 0;
    for (const char *next = function; *next; next++) {
        if (g_str_has_prefix(next, anonymous))
            next += strlen(anonymous) - 1;
        else if (*next == '<')
            depth++;
        else if (depth > 0)
            depth -= *next == '>';
        else if (*next == '(' || *next == '.' || *next == '[')
            break;
        else if (*next == ' ' && !g_str_has_suffix(name->str, "operator"))
            g_string_truncate(name, 0);
        else
            g_string_append_c(name, *next);
    }
    return g_string_free(name, FALSE);
}

static bool has_wrapper_name(struct wrappers *wrappers, const char *function)
{
    void *known;
    if (g_hash_table_lookup_extended(wrappers->verdicts, function, NULL, &known))
        return known != NULL;
    g_autofree char *name = bare_name(function);
    bool verdict = g_regex_match(wrappers->names, name, 0, NULL);
    for (char **pattern = wrappers->patterns; pattern && *pattern; pattern++)
        verdict |= g_pattern_match_simple(*pattern, name) || g_pattern_match_simple(*pattern, function);
    g_hash_table_insert(wrappers->verdicts, (void *)function, GINT_TO_POINTER(verdict));
    return verdict;
}

static void note_caller(struct usage *usage, const char *caller)
{
    for (unsigned i = 0; i < usage->caller_count; i++)
        if (usage->callers[i] == caller)
            return;
    if (usage->caller_count < G_N_ELEMENTS(usage->callers))
        usage->callers[usage->caller_count++] = caller;
}

void wrappers_observe(struct wrappers *wrappers, const struct call_stack *stack, uint64_t smallest,
                      uint64_t largest)
{
    for (size_t i = 0, calls = 0; i + 1 < stack->count && calls < WRAPPER_CALLS_OBSERVED; i++) {
        if (stack->frames[i].inlined)
            continue;
        /* A named function further out may well vary its sizes for reasons of its own. */
        if (calls++ > 0 && stack->frames[i].function)
            return;
        const char *site = frame_site(&stack->frames[i]);
        struct usage *usage = g_hash_table_lookup(wrappers->usages, site);
        if (!usage) {
            usage = g_memdup2(&(struct usage){.smallest = smallest}, sizeof *usage);
            g_hash_table_insert(wrappers->usages, (void *)site, usage);
        }
        usage->smallest = MIN(usage->smallest, smallest);
        usage->largest = MAX(usage->largest, largest);
        note_caller(usage, frame_site(&stack->frames[i + 1]));
    }
}

static bool is_wrapper(struct wrappers *wrappers, const struct frame *frame)
{
    if (frame->function && has_wrapper_name(wrappers, frame->function))
        return true;
    if (frame->file && strstr(frame->file, "/include/c++/"))
        return true;
    const struct usage *usage = g_hash_table_lookup(wrappers->usages, frame_site(frame));
    return usage && usage->smallest < usage->largest &&
           usage->caller_count >= (frame->function ? CALLERS_IF_NAMED : CALLERS_IF_UNNAMED);
}

const struct frame *wrappers_site(struct wrappers *wrappers, const struct call_stack *stack)
{
    if (stack->count == 0)
        return NULL;
    size_t site = 0;
    for (size_t i = 0; i < stack->count && i <= site + UNNAMED_INSIDE; i++) {
        if (is_wrapper(wrappers, &stack->frames[i]))
            site = i + 1;
        else if (stack->frames[i].function)
            break;
    }
    return &stack->frames[MIN(site, stack->count - 1)];
}
