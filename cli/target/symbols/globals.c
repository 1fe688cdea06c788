/* Variables and functions by address and by name.  libdw searches a table from end to end for each address,
 * so each module's symbols are sorted once. */
#include "cli/target/symbols/debug_session.h"

#include "cli/base/exhaustion.h"

/* Among aliases, the name that a programmer would have written comes last, where the search ends. */
static int compare_globals(const void *left, const void *right)
{
    const struct global *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
}

static GArray *read_globals(const struct core *core, const struct target_module *module)
{
    GArray *globals = g_array_new(false, false, sizeof(struct global));
    Dwfl_Module *symbols = debug_session_module(core, module);
    int count = symbols ? dwfl_module_getsymtab(symbols) : 0;
    check_memory();
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Word section;
        struct global global = {.module = module};
        global.name = dwfl_module_getsym_info(symbols, i, &symbol, &global.address, &section, NULL, NULL);
        if (!global.name || section == SHN_UNDEF || section == SHN_ABS || symbol.st_size == 0)
            continue;
        int type = GELF_ST_TYPE(symbol.st_info);
        global.size = symbol.st_size;
        global.is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
        /* .symtab names a variable that has a copy relocation with its version, as in "stdout@GLIBC_2.2.5".
         */
        if (strchr(global.name, '@'))
            global.name =
                g_string_chunk_insert_len(core->strings, global.name, (gssize)strcspn(global.name, "@"));
        if (global.is_function || type == STT_OBJECT)
            g_array_append_val(globals, global);
    }
    g_array_sort(globals, compare_globals);
    return globals;
}

static const GArray *globals_of(const struct target *target, const struct target_module *module)
{
    GHashTable *known = core_of(target)->caches->globals;
    GArray *globals = g_hash_table_lookup(known, module);
    if (!globals) {
        globals = read_globals(core_of(target), module);
        g_hash_table_insert(known, (void *)module, globals);
    }
    return globals;
}

bool target_global_at(const struct target *target, uint64_t address, struct global *global)
{
    const struct target_module *module = target_module_at(target, address);
    if (!module)
        return false;
    const GArray *globals = globals_of(target, module);
    size_t low = 0, high = globals->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(globals, struct global, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    *global = g_array_index(globals, struct global, low - 1);
    return address - global->address < global->size;
}

bool target_find_global(const struct target *target, const struct target_module *module, const char *name,
                        struct global *global)
{
    for (size_t i = 0; i < target->module_count; i++) {
        if (module && module != &target->modules[i])
            continue;
        const GArray *globals = globals_of(target, &target->modules[i]);
        for (size_t j = 0; j < globals->len; j++) {
            if (g_str_equal(g_array_index(globals, struct global, j).name, name)) {
                *global = g_array_index(globals, struct global, j);
                return true;
            }
        }
    }
    return false;
}
