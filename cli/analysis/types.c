#include "cli/analysis/types.h"

#include "cli/analysis/contents.h"
#include "cli/base/units.h"
#include "cli/target/symbols/symbols.h"

#include <string.h>

#define UNTYPED "untyped, "

enum {
    WORD = sizeof(uint64_t),
    HEAD_WORDS = 8,
    SHORTEST_TEXT = 4, /* less is as likely to be a small number */
    LONGEST_TYPE_NAME = 4096,
    LARGEST_EXACT_SIZE = 1024,
    SIZE_BITS = 64,
};

/* The Itanium C++ ABI: what precedes the address in an object's first word, and the start of a type_info. */
struct vtable_prefix {
    int64_t offset_to_top;
    uint64_t type_info;
};

struct type_info {
    uint64_t vtable;
    uint64_t name;
};

/* What a pointer into a module says of the block that holds it.  Any of these may be NULL. */
struct clue {
    const char *class_name, *array_name;
    const char *global_name;
};

struct types {
    const struct heap_model *heap;
    struct word_runs runs;
    GHashTable *clues; /* from an address in a module to struct clue */
    const char *string;
    const char *exact_sizes[LARGEST_EXACT_SIZE + 1], *size_ranges[SIZE_BITS + 1];
};

struct types *types_new(const struct heap_model *heap)
{
    struct types *types = g_new0(struct types, 1);
    types->heap = heap;
    types->runs.target = heap->target;
    types->clues = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    types->string = g_intern_static_string(TYPE_STRING);
    return types;
}

void types_free(struct types *types)
{
    g_hash_table_unref(types->clues);
    g_free(types);
}

static const char *intern_joined(const char *first, const char *second)
{
    g_autofree char *joined = g_strconcat(first, second, NULL);
    return g_intern_string(joined);
}

static const char *class_from_rtti(const struct target *target, const struct vtable_prefix *prefix)
{
    struct type_info info;
    struct vtable_prefix own_prefix;
    if (!target_module_at(target, prefix->type_info) ||
        !target_read(target, prefix->type_info, &info, sizeof info) ||
        !target_read(target, info.vtable - sizeof own_prefix, &own_prefix, sizeof own_prefix) ||
        own_prefix.offset_to_top != 0)
        return NULL;
    const char *name = target_string(target, info.name, LONGEST_TYPE_NAME);
    if (!name)
        return NULL;
    name += *name == '*'; /* marks a type that is local to its file */
    const char *demangled = g_ascii_isdigit(*name) || g_ascii_isupper(*name) ? demangle_type(name) : name;
    return strcmp(demangled, name) != 0 ? demangled : NULL;
}

static struct clue study(const struct target *target, uint64_t pointer)
{
    static const char vtable_symbol[] = "_ZTV";
    struct clue clue = {0};
    struct vtable_prefix prefix = {0};
    struct global global;
    bool named = target_global_at(target, pointer, &global) && !global.is_function;
    if (target_read(target, pointer - sizeof prefix, &prefix, sizeof prefix) && prefix.offset_to_top == 0)
        clue.class_name = class_from_rtti(target, &prefix);
    if (named && g_str_has_prefix(global.name, vtable_symbol)) {
        if (!clue.class_name && prefix.offset_to_top == 0)
            clue.class_name = demangle_type(global.name + strlen(vtable_symbol));
    } else if (named && global.address == pointer) {
        clue.global_name = intern_joined("holds &", demangle_symbol(global.name));
    }
    if (clue.class_name)
        clue.array_name = intern_joined(clue.class_name, "[]");
    return clue;
}

static const struct clue *clue_in(struct types *types, uint64_t word)
{
    static const struct clue none;
    const struct target *target = types->heap->target;
    if (word % WORD != 0 || word < target->page_size || !target_module_at(target, word))
        return &none;
    struct clue *clue = g_hash_table_lookup(types->clues, GSIZE_TO_POINTER(word));
    if (!clue) {
        clue = g_new(struct clue, 1);
        *clue = study(target, word);
        g_hash_table_insert(types->clues, GSIZE_TO_POINTER(word), clue);
    }
    return clue;
}

static bool is_text(const struct target *target, const uint64_t *head, size_t head_size, uint64_t block_size)
{
    const char *text = (const char *)head, *valid_end;
    size_t length = strnlen(text, head_size);
    if (length == 0 || (length < SHORTEST_TEXT && length + 1 != block_size))
        return false;
    bool is_ascii = true;
    for (size_t i = 0; i < length; i++) {
        if (g_ascii_isprint(text[i]) || g_ascii_isspace(text[i]) || text[i] == '\033')
            continue;
        if (g_ascii_iscntrl(text[i]))
            return false;
        is_ascii = false;
    }
    /* The head may end in the middle of a character. */
    if (!is_ascii && !g_utf8_validate_len(text, length, &valid_end) &&
        (length < HEAD_WORDS * WORD || text + length - valid_end >= SHORTEST_TEXT))
        return false;
    return length >= WORD || !target_segment_at(target, head[0]);
}

static const char *name_by_size(struct types *types, uint64_t size)
{
    bool exact = size <= LARGEST_EXACT_SIZE;
    unsigned bits = g_bit_storage(size - 1);
    const char **name = exact ? &types->exact_sizes[size] : &types->size_ranges[bits];
    if (!*name && exact)
        *name = intern_joined(UNTYPED, human_size(size).text);
    else if (!*name)
        *name = intern_joined(UNTYPED "up to ", human_size((uint64_t)1 << MIN(bits, SIZE_BITS - 1)).text);
    return *name;
}

/* Returns how many of the block's first bytes were read. */
static size_t read_head(struct types *types, uint64_t address, uint64_t size, uint64_t head[HEAD_WORDS])
{
    size_t wanted = MIN(size, HEAD_WORDS * WORD);
    struct word_runs *runs = &types->runs;
    word_runs_over(runs, address, address + wanted);
    if (wanted % WORD == 0 && word_runs_next(runs) && runs->count * WORD == wanted) {
        memcpy(head, runs->words, wanted);
        return wanted;
    }
    return target_read(runs->target, address, head, wanted) ? wanted : 0;
}

const char *types_name(struct types *types, uint32_t block)
{
    const struct blocks *blocks = &types->heap->blocks;
    uint64_t size = blocks_size(blocks, block), head[HEAD_WORDS] = {0};
    size_t head_size = read_head(types, blocks->addresses[block], size, head);
    if (head_size == 0)
        return name_by_size(types, size);

    const char *name = clue_in(types, head[0])->class_name;
    if (name)
        return name;
    if (is_text(types->heap->target, head, head_size, size))
        return types->string;
    if (head[0] != 0 && head[0] <= size / WORD && (name = clue_in(types, head[1])->array_name))
        return name;
    for (size_t i = 0; i < head_size / WORD; i++)
        if ((name = clue_in(types, head[i])->global_name))
            return name;
    return name_by_size(types, size);
}

const char *types_name_around(struct types *types, uint64_t address)
{
    const char *name = NULL;
    uint64_t word;
    for (size_t i = 1; !name && i < HEAD_WORDS && target_word(types->heap->target, address - i * WORD, &word);
         i++)
        name = clue_in(types, word)->global_name;
    return name;
}

bool type_is_unknown(const char *name)
{
    return g_str_has_prefix(name, UNTYPED);
}
