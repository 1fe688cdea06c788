#include "libmcheck/interpose/overlap_checks.h"

#include "libmcheck/report/report.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/dynamic.h"
#include "libmcheck/rt/unwind/loader.h"

/* The index by which a module's symbols ask for this version of a library; 0 if none does. */
static unsigned needed_version(const struct link_map *map, const struct dynamic *tables, const char *name)
{
    const Elf64_Dyn *entry = map->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != DT_VERNEED)
        entry++;
    /* The loader leaves this address as it is in the file. */
    const char *next = entry->d_tag == DT_NULL ? NULL : (const char *)(map->l_addr + entry->d_un.d_ptr);
    while (next) {
        const Elf64_Verneed *library = (const Elf64_Verneed *)next;
        const Elf64_Vernaux *version = (const Elf64_Vernaux *)(next + library->vn_aux);
        for (unsigned i = 0; i < library->vn_cnt; i++) {
            if (string_equals(tables->strings + library->vn_file, "libc.so.6") &&
                string_equals(tables->strings + version->vna_name, name))
                return version->vna_other;
            version = (const Elf64_Vernaux *)((const char *)version + version->vna_next);
        }
        next = library->vn_next ? next + library->vn_next : NULL;
    }
    return 0;
}

/* glibc keeps x86-64's first version of memcpy as memmove, for the programs that depend on that. */
static bool imports_first_memcpy(const struct link_map *map)
{
    struct dynamic tables = DYNAMIC_OF(map);
    unsigned first = tables.versions ? needed_version(map, &tables, "GLIBC_2.2.5") : 0;
    for (size_t table = COUNT_OF(tables.relocations); first != 0 && table-- > 0;)
        for (size_t i = 0; i < tables.relocations[table].count; i++) {
            size_t symbol = ELF64_R_SYM(tables.relocations[table].entries[i].r_info);
            if (tables.versions[symbol] == first &&
                string_equals(dynamic_name(&tables, &tables.symbols[symbol]), "memcpy"))
                return true;
        }
    return false;
}

static bool may_overlap(const struct string_call *call)
{
    static uintptr_t last_allowed; /* such a program may do it in its inner loop */
    struct image image;
    if (!string_equals(call->function, "memcpy"))
        return false;
    if (call->caller.ip == __atomic_load_n(&last_allowed, __ATOMIC_RELAXED))
        return true;
    /* Generated code has no version to go by. */
    if (loader_find(call->caller.ip, &image) && !imports_first_memcpy(image.map))
        return false;
    __atomic_store_n(&last_allowed, call->caller.ip, __ATOMIC_RELAXED);
    return true;
}

COLD void report_overlap(struct string_call *call, const char *first_shared, size_t shared)
{
    struct call inquiry;
    /* A copy that overruns its block may well run into its own source, and that is one bug. */
    if (call->settled || may_overlap(call) || !call_enter(&inquiry, call->caller, MOMENT_STRING_CALL))
        return;
    struct finding finding = {
        .kind = FINDING_OVERLAP,
        .moment = MOMENT_STRING_CALL,
        .flags = FINDING_AT_ACCESS,
        .arena = NO_ARENA,
        .address = (uintptr_t)first_shared,
        .length = shared,
        .count = 1,
    };
    if (access_explain(&inquiry, first_shared)) {
        finding.block = inquiry.finding.block;
        finding.arena = inquiry.finding.arena;
    }
    call_leave(&inquiry);
    bounds_report_finding(call, &finding);
}
