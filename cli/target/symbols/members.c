#include "cli/target/symbols/members.h"

#include <dwarf.h>
#include <glib.h>
#include <inttypes.h>

enum { DEEPEST_NESTING = 32 };

/* The structs that fit a block in one way. */
struct fit {
    Dwarf_Die type;
    uint64_t size; /* 0 while there is none */
    bool is_ambiguous;
};

struct fits {
    uint64_t block_size;
    struct fit whole, element;
};

/* Without typedefs and qualifiers. */
static bool type_of(Dwarf_Die *entry, Dwarf_Die *type, const char **alias)
{
    Dwarf_Attribute attribute;
    if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type))
        return false;
    if (alias)
        *alias = dwarf_diename(type);
    return dwarf_peel_type(type, type) == 0;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static bool is_struct(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static void consider(struct fits *fits, Dwarf_Die *entry, const char **name)
{
    Dwarf_Die pointer, type;
    const char *alias;
    if (!type_of(entry, &pointer, NULL) ||
        (dwarf_tag(&pointer) != DW_TAG_pointer_type && dwarf_tag(&pointer) != DW_TAG_reference_type) ||
        !type_of(&pointer, &type, &alias) || !is_struct(&type))
        return;
    uint64_t size = size_of(&type);
    if (size == 0 || fits->block_size % size != 0)
        return;
    struct fit *fit = size == fits->block_size ? &fits->whole : &fits->element;
    fit->is_ambiguous |= fit->size && fit->type.addr != type.addr;
    if (fit == &fits->whole || !fits->whole.size)
        *name = dwarf_diename(&type) ? dwarf_diename(&type) : alias;
    fit->type = type;
    fit->size = size;
}

static void consider_variables(struct fits *fits, Dwarf_Die *scope, const char **name, unsigned depth)
{
    Dwarf_Die child;
    if (depth > DEEPEST_NESTING || dwarf_child(scope, &child) != 0)
        return;
    do {
        if (dwarf_tag(&child) == DW_TAG_variable || dwarf_tag(&child) == DW_TAG_formal_parameter)
            consider(fits, &child, name);
        else if (dwarf_tag(&child) == DW_TAG_lexical_block)
            consider_variables(fits, &child, name, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

/* Finds the member or base class at `*offset`, and makes that an offset into it.  Bit fields are passed over.
 */
static bool find_member(Dwarf_Die *type, uint64_t *offset, Dwarf_Die *member, Dwarf_Die *member_type)
{
    if (dwarf_child(type, member) != 0)
        return false;
    do {
        Dwarf_Attribute attribute;
        Dwarf_Word start;
        if (dwarf_formudata(dwarf_attr(member, DW_AT_data_member_location, &attribute), &start) == 0 &&
            !dwarf_hasattr(member, DW_AT_bit_size) && start <= *offset &&
            type_of(member, member_type, NULL) && *offset - start < size_of(member_type)) {
            *offset -= start;
            return true;
        }
    } while (dwarf_siblingof(member, member) == 0);
    return false;
}

/* Returns whether it named any member. */
static bool append_path(GString *path, Dwarf_Die type, uint64_t offset)
{
    bool has_member = false;
    for (unsigned depth = 0; depth < DEEPEST_NESTING; depth++) {
        Dwarf_Die member, inner;
        uint64_t element =
            dwarf_tag(&type) == DW_TAG_array_type && type_of(&type, &inner, NULL) ? size_of(&inner) : 0;
        if (element > 0) {
            g_string_append_printf(path, "[%" PRIu64 "]", offset / element);
            offset %= element;
        } else if (!is_struct(&type) || !find_member(&type, &offset, &member, &inner)) {
            break;
        } else if (dwarf_diename(&member)) {
            g_string_append_printf(path, ".%s", dwarf_diename(&member));
            has_member = true;
        }
        type = inner;
    }
    return has_member;
}

const char *member_in_function(Dwarf_Die *function, uint64_t size, uint64_t offset)
{
    struct fits fits = {.block_size = size};
    const char *name = NULL;
    consider(&fits, function, &name);
    consider_variables(&fits, function, &name, 0);
    const struct fit *fit = fits.whole.size ? &fits.whole : &fits.element;
    if (fit->size == 0 || fit->is_ambiguous || !name)
        return NULL;
    g_autoptr(GString) path = g_string_new(name);
    if (fit->size < size)
        g_string_append_printf(path, "[%" PRIu64 "]", offset / fit->size);
    return append_path(path, fit->type, offset % fit->size) ? g_intern_string(path->str) : NULL;
}
