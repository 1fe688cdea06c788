#include "libmcheck/process/mismatch.h"

#include "libmcheck/rt/os/machine_code.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/dynamic.h"
#include "libmcheck/rt/unwind/loader.h"
#include "libmcheck/rt/unwind/stack.h"

enum side { ALLOCATING, RELEASING, SIDES };

/* A form of new that a program has added may reach malloc through a helper or two. */
enum { FRAMES_SEARCHED = 3 };

/* How the operators' mangled names begin. */
static const char *const stems[SIDES][FAMILIES] = {
    [ALLOCATING] = {[FAMILY_NEW] = "_Znwm", [FAMILY_NEW_ARRAY] = "_Znam"},
    [RELEASING] = {[FAMILY_NEW] = "_ZdlPv", [FAMILY_NEW_ARRAY] = "_ZdaPv"},
};

/* The family of the operator with this name, or FAMILY_MALLOC if it is none.  `added` says that it is not one
 * of the standard's replaceable forms. */
static enum family operator_family(const char *name, enum side side, bool *added)
{
    for (enum family family = FAMILY_NEW; name && family < FAMILIES; family++) {
        const char *rest = string_after_prefix(name, stems[side][family]);
        if (!rest)
            continue;
        rest += side == RELEASING && *rest == 'm';
        rest = string_after_prefix(rest, "St11align_val_t") ?: rest;
        *added = *rest && !string_equals(rest, "RKSt9nothrow_t");
        return family;
    }
    return FAMILY_MALLOC;
}

static bool image_holds(const struct image *image, uintptr_t start, size_t size)
{
    const Elf64_Phdr *segment = image_segment_at(image, PT_LOAD, start);
    return segment && segment->p_flags & PF_R &&
           image_segment_at(image, PT_LOAD, start + size - 1) == segment;
}

/* What a module's relocations say about the functions that it calls. */
struct imports {
    bool operators[SIDES][FAMILIES]; /* those that lead to ours */
    bool unsized_delete, malloc, free;
    bool bound_elsewhere; /* an operator that leads past ours, as RTLD_DEEPBIND makes it */
};

static void note_import(struct imports *imports, const struct image *image, const struct dynamic *tables,
                        const Elf64_Rela *relocation)
{
    const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
    const char *name = dynamic_name(tables, symbol);
    imports->malloc |= string_equals(name, "malloc");
    imports->free |= string_equals(name, "free");
    imports->unsized_delete |= string_equals(name, stems[RELEASING][FAMILY_NEW]);
    for (enum side side = 0; side < SIDES; side++) {
        bool added;
        enum family family = operator_family(name, side, &added);
        if (family == FAMILY_MALLOC || added)
            continue;
        /* Until its first call, a slot leads back into the module's own PLT. */
        uintptr_t target = *(const uintptr_t *)(tables->bias + relocation->r_offset);
        bool unbound = image_holds(image, target, 1) && target != tables->bias + symbol->st_value;
        if (unbound || module_is_ours(target))
            imports->operators[side][family] = true;
        else
            imports->bound_elsewhere = true;
    }
}

static struct imports read_imports(const struct image *image, const struct dynamic *tables)
{
    struct imports imports = {0};
    for (size_t table = 0; table < COUNT_OF(tables->relocations); table++)
        for (size_t i = 0; i < tables->relocations[table].count; i++) {
            const Elf64_Rela *relocation = &tables->relocations[table].entries[i];
            uint64_t type = ELF64_R_TYPE(relocation->r_info);
            if (type == MACHINE_JUMP_SLOT || type == MACHINE_GLOBAL_DATA)
                note_import(&imports, image, tables, relocation);
        }
    return imports;
}

static bool has_cxx_names(const struct dynamic *tables)
{
    for (size_t at = 0; at < tables->string_bytes; at += strlen(tables->strings + at) + 1) {
        const char *name = tables->strings + at;
        if (string_after_prefix(name, "_Z") || string_after_prefix(name, "__gxx_") ||
            string_contains(name, "c++.so"))
            return true;
    }
    return false;
}

/* Whether the module has a C++ runtime linked into it.  Even when it is stripped, it keeps the message of the
 * exception that operator new throws. */
static bool has_static_runtime(const struct image *image)
{
    static const char text[] = "std::bad_alloc";
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        const char *bytes = (const char *)image_address(image, segment);
        for (size_t at = 0; at + sizeof text <= segment->p_filesz; at++)
            if (bytes[at] == text[0] && bytes[at + 3] == text[3] &&
                memcmp(bytes + at, text, sizeof text) == 0)
                return true;
    }
    return false;
}

/* A module's own operators may be inlined or stripped, so they show only by what is missing: C++ code that
 * calls malloc and free, but not our operators.  Returns a bit for each family of which that is so. */
static unsigned find_own_families(const struct image *image)
{
    enum { BOTH = 1 << FAMILY_NEW | 1 << FAMILY_NEW_ARRAY };
    struct dynamic tables = DYNAMIC_OF(image->map);
    struct imports imports = read_imports(image, &tables);
    /* A compiler may inline a module's replacements, even if the module exports them. */
    bool replaces = dynamic_find(&tables, stems[RELEASING][FAMILY_NEW]) &&
                    !dynamic_find(&tables, "_ZSt15get_new_handlerv");
    if (imports.bound_elsewhere || replaces)
        return BOTH;
    if (!imports.malloc || !imports.free)
        return 0;
    bool is_library = !image_is_program(image);
    bool news = imports.operators[ALLOCATING][FAMILY_NEW], deletes = imports.operators[RELEASING][FAMILY_NEW];
    /* Code from before C++14 replaces delete but not its sized form. */
    if (news || imports.unsized_delete || (deletes && !is_library))
        return 0;
    if (!(is_library && has_cxx_names(&tables)) && !has_static_runtime(image))
        return 0;
    bool arrays =
        imports.operators[ALLOCATING][FAMILY_NEW_ARRAY] || imports.operators[RELEASING][FAMILY_NEW_ARRAY];
    return arrays ? 1 << FAMILY_NEW : BOTH;
}

/* The same for the module that holds `address`, remembered. */
static unsigned own_families(uintptr_t address)
{
    enum { KNOWN = 1 << FAMILIES };
    static uint8_t answers[MODULE_CHUNKS * MODULE_CHUNK_ENTRIES];
    const struct loaded_module *module = module_find(address);
    struct image image;
    /* A program that is linked with libmcheck.a calls our operators without importing them. */
    if (!module || module_is_ours(address) || !loader_find(address, &image))
        return 0;
    if (!__atomic_load_n(&answers[module->number], __ATOMIC_RELAXED))
        __atomic_store_n(&answers[module->number], (uint8_t)(KNOWN | find_own_families(&image)),
                         __ATOMIC_RELAXED);
    return __atomic_load_n(&answers[module->number], __ATOMIC_RELAXED);
}

static bool any_module_has_own(enum family family)
{
    static unsigned families;
    for (const struct link_map *map = loader_hold();
         map && !(__atomic_load_n(&families, __ATOMIC_RELAXED) & 1 << family); map = map->l_next)
        __atomic_or_fetch(&families, own_families((uintptr_t)map->l_ld), __ATOMIC_RELAXED);
    loader_release();
    return __atomic_load_n(&families, __ATOMIC_RELAXED) & 1 << family;
}

static uintptr_t destination(const struct image *image, struct branch branch)
{
    if (!branch.indirect || branch.address == 0)
        return branch.address;
    return image_holds(image, branch.address, sizeof(uintptr_t)) ? *(const uintptr_t *)branch.address : 0;
}

/* The function that the frame called, or 0. */
static uintptr_t callee_of(uintptr_t return_address)
{
    struct image image;
    if (!loader_find(return_address - 1, &image) ||
        !image_holds(&image, return_address - MACHINE_CALL_BYTES, MACHINE_CALL_BYTES))
        return 0;
    uintptr_t callee = destination(&image, machine_call_before(return_address));
    return callee != 0 && image_holds(&image, callee, MACHINE_PLT_BYTES)
               ? destination(&image, machine_plt_jump(callee)) ?: callee
               : callee;
}

static bool is_in_foreign_operator(uintptr_t address, enum side side, enum family family)
{
    struct image image;
    if (module_is_ours(address) || !loader_find(address, &image))
        return false;
    struct dynamic tables = DYNAMIC_OF(image.map);
    bool added;
    return operator_family(dynamic_function_at(&tables, address), side, &added) == family;
}

/* Whether this frame's call of malloc or free may have come from a module's own operator. */
static bool came_from_own_operator(const struct stack_frame *frame, enum family family)
{
    /* A module that has been unloaded gets the benefit of the doubt. */
    if (module_find(frame->address - 1) != frame->module || own_families(frame->address - 1) & 1 << family)
        return true;
    /* If the frame called something else, that reached us by jumps, which may have led through any module.  A
     * virtual destructor jumps to delete, and delete to free. */
    return !module_is_ours(callee_of(frame->address)) && any_module_has_own(family);
}

/* Whether the call with this stack may have been made for an operator of `family` that is not ours. */
static bool search_for_operator(uint32_t stack, enum side side, enum family family, bool called_c)
{
    struct stack_frame frames[FRAMES_SEARCHED];
    unsigned count = stack_frames(stack, frames, COUNT_OF(frames));
    if (count > 0 && called_c && came_from_own_operator(&frames[0], family))
        return true;
    for (unsigned i = 0; i < count; i++)
        if (is_in_foreign_operator(frames[i].address - 1, side, family) ||
            is_in_foreign_operator(callee_of(frames[i].address), side, family))
            return true;
    return false;
}

/* The same, remembered.  An entry holds all the arguments and the answer in one word, so it needs no lock. */
static bool may_be_for_operator(uint32_t stack, enum side side, enum family called, enum family family)
{
    enum { INDEX_BITS = 12 };
    static uint32_t answers[1 << INDEX_BITS];
    if (family == FAMILY_MALLOC)
        return false;
    uint32_t question = ((stack * SIDES + side) * FAMILIES + called) * FAMILIES + family;
    uint32_t *entry = &answers[question * UINT32_C(0x9e3779b9) >> (32 - INDEX_BITS)];
    uint32_t known = __atomic_load_n(entry, __ATOMIC_RELAXED);
    if (known >> 1 != question) {
        known = question << 1 | search_for_operator(stack, side, family, called == FAMILY_MALLOC);
        __atomic_store_n(entry, known, __ATOMIC_RELAXED);
    }
    return known & 1;
}

bool mismatch_is_false(const struct finding *finding, uintptr_t return_address)
{
    if ((finding->kind != FINDING_FAMILY_MISMATCH && finding->kind != FINDING_SIZE_MISMATCH) ||
        finding->moment != MOMENT_FREE)
        return false;
    enum family made = finding->block.family, given = finding->given_family;
    return may_be_for_operator(finding->block.allocated_at, ALLOCATING, made, given) ||
           (made != given && may_be_for_operator(stack_of_one_frame(return_address), RELEASING, given, made));
}
