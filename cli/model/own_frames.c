#include "cli/model/own_frames.h"

#include <string.h>

/* Enough to see past three helpers whose names do not give them away. */
enum { FEWEST_OWN_FRAMES = 4 };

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
    "| ^operator\\ new | allocator(_traits)?::";

static char *strip_name(const char *function)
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

const char *function_bare_name(const char *function)
{
    static GHashTable *names;
    if (!names)
        names = g_hash_table_new(NULL, NULL);
    const char *name = g_hash_table_lookup(names, function);
    if (!name) {
        g_autofree char *stripped = strip_name(function);
        name = g_intern_string(stripped);
        g_hash_table_insert(names, (void *)function, (void *)name);
    }
    return name;
}

static bool has_wrapper_name(const char *function)
{
    static GRegex *names;
    static GHashTable *verdicts;
    if (!names) {
        names = g_regex_new(wrapper_names, G_REGEX_EXTENDED | G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
        verdicts = g_hash_table_new(NULL, NULL);
    }
    void *verdict;
    if (!g_hash_table_lookup_extended(verdicts, function, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(g_regex_match(names, function_bare_name(function), 0, NULL));
        g_hash_table_insert(verdicts, (void *)function, verdict);
    }
    return verdict != NULL;
}

bool frame_is_cxx_library(const struct frame *frame)
{
    const char *name = frame->function ? function_bare_name(frame->function) : "";
    return g_str_has_prefix(name, "std::") || g_str_has_prefix(name, "__gnu_cxx::") ||
           g_str_has_prefix(name, "__cxxabiv1::") || (frame->file && strstr(frame->file, "/include/c++/"));
}

bool frame_is_wrapper(const struct frame *frame)
{
    return frame_is_cxx_library(frame) || (frame->function && has_wrapper_name(frame->function));
}

/* The depth of a recursion is no part of a bug. */
static bool has_function(const struct own_frames *own, const struct frame *frame)
{
    for (size_t i = 0; i < own->count; i++)
        if (frame_name(own->frames[i]) == frame_name(frame) && own->frames[i]->file == frame->file)
            return true;
    return false;
}

static bool is_enough(const struct own_frames *own)
{
    if (own->count == 0)
        return false;
    const struct frame *first = own->frames[0], *last = own->frames[own->count - 1];
    /* The first file may be all helpers, so go on to whoever called into it. */
    bool has_left_file = last->file != first->file || last->module != first->module;
    return own->count == MOST_OWN_FRAMES || g_strcmp0(last->function, "main") == 0 ||
           (own->count >= FEWEST_OWN_FRAMES && has_left_file);
}

static struct own_frames collect(const struct call_stack *stack, bool with_system)
{
    struct own_frames own = {0};
    for (size_t i = 0; i < stack->count && !is_enough(&own); i++) {
        const struct frame *frame = &stack->frames[i];
        if ((with_system || !frame_is_system(frame)) && !frame_is_wrapper(frame) &&
            !has_function(&own, frame))
            own.frames[own.count++] = frame;
    }
    return own;
}

struct own_frames own_frames_of(const struct call_stack *stack)
{
    struct own_frames own = collect(stack, false);
    if (own.count == 0)
        own = collect(stack, true);
    if (own.count == 0 && stack->count > 0)
        own.frames[own.count++] = &stack->frames[0];
    return own;
}
