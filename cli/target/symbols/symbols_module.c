#include "cli/target/symbols/symbols_module.h"

#include "cli/base/exhaustion.h"
#include "cli/base/range.h"
#include "cli/target/symbols/call_sites.h"
#include "cli/target/symbols/demangle.h"
#include "cli/target/symbols/members.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>

enum { DEEPEST_SCOPE = 200 };

/* The entries of two sorted tables.  Unlike other ranges, they may overlap. */
struct unit_entry {
    struct range extent;
    Dwarf_Die unit;
};

struct symbol_entry {
    struct range extent;
    const char *name;
};

struct module_file {
    char *debug_path;
    Dwfl_Callbacks callbacks;
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr debug_bias;
    /* Made on first use.  libdw's own look-ups scan every symbol, and need .debug_aranges, which clang
     * does not write. */
    GArray *units;
    GArray *symbols;
    GHashTable *imports;
};

struct module_file *module_file_open(const char *path, const char *sysroot)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    struct module_file *file = g_new0(struct module_file, 1);
    file->debug_path = g_strconcat(":.debug:", sysroot ? sysroot : "", DEBUG_FOLDER ":" DEBUG_FOLDER, NULL);
    file->callbacks = (Dwfl_Callbacks){
        .find_debuginfo = dwfl_standard_find_debuginfo,
        .section_address = dwfl_offline_section_address,
        .debuginfo_path = &file->debug_path,
    };
    file->session = dwfl_begin(&file->callbacks);
    file->module = dwfl_report_elf(file->session, path, path, -1, 0, true);
    check_memory();
    if (!file->module || dwfl_report_end(file->session, NULL, NULL) != 0) {
        module_file_close(file);
        return NULL;
    }
    return file;
}

void module_file_close(struct module_file *file)
{
    if (!file)
        return;
    g_clear_pointer(&file->units, g_array_unref);
    g_clear_pointer(&file->symbols, g_array_unref);
    g_clear_pointer(&file->imports, g_hash_table_unref);
    dwfl_end(file->session);
    g_free(file->debug_path);
    g_free(file);
}

const char *module_file_build_id(const struct module_file *file)
{
    const unsigned char *bytes = NULL;
    GElf_Addr address;
    int size = dwfl_module_build_id(file->module, &bytes, &address);
    return frame_at(0, NULL, bytes, size > 0 ? (size_t)size : 0, 0).build_id;
}

/* The last entry that starts at or before `address`, if it covers it. */
static void *find_extent(GArray *table, uint64_t address)
{
    size_t entry_size = g_array_get_element_size(table), low = 0, high = table->len;
    struct range *found = NULL;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct range *extent = (struct range *)(table->data + middle * entry_size);
        if (extent->start <= address) {
            found = extent;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found && address < found->end ? found : NULL;
}

/* Of several names for one address, the one with fewest leading underscores comes last, and so is found. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol_entry *a = left, *b = right;
    int order = compare_starts(left, right);
    return order ? order : (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
}

static GArray *list_symbols(Dwfl_Module *module)
{
    GArray *table = g_array_new(FALSE, FALSE, sizeof(struct symbol_entry));
    int count = dwfl_module_getsymtab(module);
    check_memory();
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF || !symbol.st_size ||
            GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        struct symbol_entry entry = {{address, address + symbol.st_size}, name};
        g_array_append_val(table, entry);
    }
    g_array_sort(table, compare_symbols);
    return table;
}

static const struct symbol_entry *symbol_at(struct module_file *file, uint64_t offset)
{
    if (!file->symbols)
        file->symbols = list_symbols(file->module);
    return find_extent(file->symbols, offset);
}

/* The function that the instruction at `offset` calls, or NULL. */
static const char *callee_at(struct module_file *file, uint64_t offset)
{
    uint64_t target = call_site_target(file->module, offset);
    if (target == 0)
        return NULL;
    if (!file->imports)
        file->imports = call_site_list_imports(file->module);
    const struct symbol_entry *own = symbol_at(file, target);
    const char *name = own && own->extent.start == target
                           ? own->name
                           : call_site_import(file->module, file->imports, target);
    return name ? demangle_symbol(name) : NULL;
}

static GArray *list_units(Dwarf *debug)
{
    GArray *table = g_array_new(FALSE, FALSE, sizeof(struct unit_entry));
    Dwarf_CU *unit = NULL;
    struct unit_entry entry;
    while (debug && dwarf_get_units(debug, unit, &unit, NULL, NULL, &entry.unit, NULL) == 0) {
        Dwarf_Addr base;
        ptrdiff_t next = 0;
        while ((next = dwarf_ranges(&entry.unit, next, &base, &entry.extent.start, &entry.extent.end)) > 0)
            if (entry.extent.start != 0) /* code that the linker discarded is left at 0 */
                g_array_append_val(table, entry);
    }
    g_array_sort(table, compare_starts);
    return table;
}

/* Adds to `functions`, outermost first, the function around `address` and those inlined there. */
static bool find_functions(Dwarf_Die *parent, Dwarf_Addr address, GArray *functions, unsigned depth)
{
    Dwarf_Die child;
    if (depth > DEEPEST_SCOPE || dwarf_child(parent, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) > 0) {
            if (is_function)
                g_array_append_val(functions, child);
            find_functions(&child, address, functions, depth + 1);
            return true;
        }
        /* The code of a lambda or a local class is described inside its function, but lies outside it. */
        bool may_hold_function = tag == DW_TAG_namespace || tag == DW_TAG_module ||
                                 tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                                 tag == DW_TAG_class_type || tag == DW_TAG_structure_type;
        if (functions->len == 0 && may_hold_function && find_functions(&child, address, functions, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

/* `symbol` is the symbol table's name for it, or NULL.  GCC gives a C++ function that is local to its file
 * no linkage name, and its plain name may be no more than "operator()". */
static const char *function_name(Dwarf_Die *function, const char *symbol)
{
    const char *linkage = string_attribute(function, DW_AT_linkage_name);
    if (linkage && g_str_has_prefix(linkage, "_Z"))
        return demangle_symbol(linkage);
    const char *plain = string_attribute(function, DW_AT_name);
    if (plain && !(symbol && strchr(symbol, '(')))
        return g_intern_string(plain);
    const char *clone = symbol ? strstr(symbol, " [clone ") : NULL;
    g_autofree char *original = clone ? g_strndup(symbol, (size_t)(clone - symbol)) : g_strdup(symbol);
    return g_intern_string(original);
}

static const char *source_path(Dwarf_Die *unit, const char *name)
{
    if (!name)
        return NULL;
    const char *folder = string_attribute(unit, DW_AT_comp_dir);
    if (!g_path_is_absolute(name) && !(folder && g_path_is_absolute(folder)))
        return g_intern_string(g_str_has_prefix(name, "./") ? name + strlen("./") : name);
    g_autofree char *path = g_canonicalize_filename(name, g_path_is_absolute(name) ? "/" : folder);
    return g_intern_string(path);
}

static void move_to_call_site(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files = NULL;
    const char *name = dwarf_getsrcfiles(unit, &files, NULL) == 0
                           ? dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), NULL, NULL)
                           : NULL;
    frame->file = source_path(unit, name);
    frame->line = (unsigned)number_attribute(inlined, DW_AT_call_line);
}

/* With -gsplit-dwarf the functions are described in another file. */
static Dwarf_Die unit_with_functions(Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split;
    bool is_split = dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0 &&
                    type == DW_UT_skeleton && split.cu;
    return is_split ? split : *unit;
}

void module_file_resolve(struct module_file *file, const struct frame *place, struct call_stack *stack)
{
    if (!file->units)
        file->units = list_units(dwfl_module_getdwarf(file->module, &file->debug_bias));
    check_memory();
    const struct symbol_entry *around = symbol_at(file, place->offset);
    const char *symbol = around ? demangle_symbol(around->name) : NULL;
    struct frame frame = *place;
    frame.function = symbol;
    frame.callee = around ? callee_at(file, place->offset) : NULL;
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));

    Dwarf_Addr address = place->offset - file->debug_bias;
    struct unit_entry *entry = find_extent(file->units, address);
    if (entry) {
        Dwarf_Line *row = dwarf_getsrc_die(&entry->unit, address);
        check_memory();
        int line = 0;
        if (row && dwarf_lineno(row, &line) == 0) {
            frame.file = source_path(&entry->unit, dwarf_linesrc(row, NULL, NULL));
            frame.line = (unsigned)line;
        }
        Dwarf_Die unit = unit_with_functions(&entry->unit);
        find_functions(&unit, address, functions, 0);
    }
    Dwarf_Die *innermost = functions->len ? &g_array_index(functions, Dwarf_Die, functions->len - 1) : NULL;
    if (frame.callee)
        frame.call_number = call_site_number(file->module, around->extent, place->offset, innermost);
    for (unsigned i = functions->len; i-- > 0;) {
        Dwarf_Die *function = &g_array_index(functions, Dwarf_Die, i);
        frame.inlined = i > 0;
        frame.function = function_name(function, frame.inlined ? NULL : symbol);
        if (frame.inlined) {
            frame.symbol = g_intern_string(string_attribute(function, DW_AT_name));
            call_stack_append(stack, &frame);
            move_to_call_site(&frame, &entry->unit, function);
            frame.callee = frame.function;
            frame.call_number = call_site_number_inlined(function - 1, function);
        }
    }
    frame.symbol = around ? g_intern_string(around->name) : NULL;
    call_stack_append(stack, &frame);
}

const char *module_file_member(struct module_file *file, const struct frame *place, uint64_t size,
                               uint64_t offset)
{
    Dwarf_Addr address = place->offset - file->debug_bias;
    struct unit_entry *entry = file->units ? find_extent(file->units, address) : NULL;
    if (!entry)
        return NULL;
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    Dwarf_Die unit = unit_with_functions(&entry->unit);
    find_functions(&unit, address, functions, 0);
    const char *member = NULL;
    for (unsigned i = functions->len; i-- > 0 && !member;)
        member = member_in_function(&g_array_index(functions, Dwarf_Die, i), size, offset);
    return member;
}
