/* Plants one everyday slip in an unmodified program, for detection.py.  It is preloaded, and redirects the
 * program's own imports, so that whichever tool supplies malloc sees ordinary calls from the usual places.
 *
 * SLIP_PROGRAM names the program.  Calls are grouped by their place and size.  With SLIP_CENSUS=FILE, each
 * group goes into FILE as "KEY FUNCTION SIZE COUNT".  SLIP="KIND KEY NTH AMOUNT" spoils a group's NTH call,
 * or with 0 all of them:
 *
 *   short   the block lacks AMOUNT bytes
 *   early   it is freed AMOUNT calls later, and not when the program frees it
 *   unset   calloc does not clear it, or realloc does not copy to it */
#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GROUPS = 1 << 16, LARGE = 256, MOST_MODULES = 64, MOST_DOOMED = 256 };

static struct group {
    unsigned long key, count;
    const char *function;
    size_t size;
} groups[GROUPS];

static struct {
    char kind[8];
    unsigned long key, nth, amount, seen;
} slip;

static struct {
    void *block;
    unsigned long due; /* the call at which it is freed; 0 once it has been */
} doomed[MOST_DOOMED];

static struct {
    uintptr_t start, end;
} modules[MOST_MODULES];

static const char *census;
static size_t module_count, doomed_count;
static unsigned long calls;

/* The same in every run, wherever the modules lie. */
static unsigned long key_of(uintptr_t caller, size_t size)
{
    size_t module = 0;
    while (module < module_count && (caller < modules[module].start || caller >= modules[module].end))
        module++;
    unsigned long offset = module < module_count ? caller - modules[module].start : 0;
    return (module + 1) << 48 | offset << 16 | (size < LARGE ? size : LARGE);
}

static void count_call(unsigned long key, const char *function, size_t size)
{
    size_t at = key * 0x9e3779b97f4a7c15 >> 48;
    while (groups[at].key && groups[at].key != key)
        at = (at + 1) % GROUPS;
    groups[at] = (struct group){key, groups[at].count + 1, function, size};
}

static void free_what_is_due(void)
{
    calls++;
    for (size_t i = 0; i < doomed_count; i++) {
        if (doomed[i].due == calls) {
            doomed[i].due = 0;
            free(doomed[i].block);
        }
    }
}

/* Whether the block has been freed already. */
static bool release_doomed(const void *block)
{
    for (size_t i = 0; i < doomed_count; i++) {
        if (doomed[i].block == block) {
            bool is_freed = doomed[i].due == 0;
            doomed[i] = doomed[--doomed_count];
            return is_freed;
        }
    }
    return false;
}

static bool slips_here(void *caller, const char *function, size_t size)
{
    unsigned long key = key_of((uintptr_t)caller, size);
    free_what_is_due();
    if (census)
        count_call(key, function, size);
    return key == slip.key && (++slip.seen == slip.nth || slip.nth == 0);
}

static void *spoil(void *old, size_t size, bool is_cleared)
{
    if (strcmp(slip.kind, "unset") == 0) {
        void *block = malloc(size);
        free(old);
        return block;
    }
    if (strcmp(slip.kind, "short") == 0 && size > slip.amount)
        size -= slip.amount;
    void *block = is_cleared ? calloc(1, size) : realloc(old, size);
    if (strcmp(slip.kind, "early") == 0 && doomed_count < MOST_DOOMED) {
        doomed[doomed_count].block = block;
        doomed[doomed_count++].due = calls + slip.amount;
    }
    return block;
}

static void *slipping_malloc(size_t size)
{
    return slips_here(__builtin_return_address(0), "malloc", size) ? spoil(NULL, size, false) : malloc(size);
}

static void *slipping_calloc(size_t count, size_t size)
{
    return slips_here(__builtin_return_address(0), "calloc", count * size) ? spoil(NULL, count * size, true)
                                                                           : calloc(count, size);
}

static void *slipping_realloc(void *old, size_t size)
{
    release_doomed(old);
    return slips_here(__builtin_return_address(0), old ? "realloc" : "malloc", size) ? spoil(old, size, false)
                                                                                     : realloc(old, size);
}

static void slipping_free(void *block)
{
    bool is_freed = release_doomed(block);
    free_what_is_due();
    if (!is_freed)
        free(block);
}

static void redirect(const struct dl_phdr_info *module, const ElfW(Addr) * tags, int table, int table_size)
{
    static const struct {
        const char *name;
        void *function;
    } ours[] = {{"malloc", slipping_malloc},
                {"calloc", slipping_calloc},
                {"realloc", slipping_realloc},
                {"free", slipping_free}};
    const ElfW(Rela) *relocations = (const void *)tags[table];
    const ElfW(Sym) *symbols = (const void *)tags[DT_SYMTAB];
    uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; i < tags[table_size] / sizeof *relocations; i++) {
        const char *name =
            (const char *)tags[DT_STRTAB] + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        uintptr_t slot = module->dlpi_addr + relocations[i].r_offset;
        for (size_t k = 0; k < sizeof ours / sizeof *ours; k++)
            if (strcmp(name, ours[k].name) == 0 &&
                mprotect((void *)(slot & -page), page, PROT_READ | PROT_WRITE) == 0)
                *(void **)slot = ours[k].function;
    }
}

static bool belongs_to_program(const char *path)
{
    static const char *const others[] = {"/libc.so",  "/ld-linux",  "linux-vdso", "/slips",  "/vgpreload",
                                         "libmcheck", "/libunwind", "/libgcc_s",  "/liblzma"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (strstr(path, others[i]))
            return false;
    return true;
}

static int visit_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!belongs_to_program(module->dlpi_name) || module_count == MOST_MODULES)
        return 0;
    ElfW(Addr) tags[DT_NUM] = {0};
    for (const ElfW(Phdr) *header = module->dlpi_phdr; header < module->dlpi_phdr + module->dlpi_phnum;
         header++) {
        if (header->p_type == PT_LOAD)
            modules[module_count].end = module->dlpi_addr + header->p_vaddr + header->p_memsz;
        if (header->p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *entry = (const void *)(module->dlpi_addr + header->p_vaddr); entry->d_tag;
             entry++)
            if (entry->d_tag < DT_NUM)
                tags[entry->d_tag] = entry->d_un.d_ptr;
    }
    modules[module_count++].start = module->dlpi_addr;
    redirect(module, tags, DT_RELA, DT_RELASZ);
    redirect(module, tags, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    const char *program = getenv("SLIP_PROGRAM"), *wanted = getenv("SLIP");
    if (!program || strcmp(program, program_invocation_short_name) != 0)
        return;
    census = getenv("SLIP_CENSUS");
    if (wanted && sscanf(wanted, "%7s %lu %lu %lu", slip.kind, &slip.key, &slip.nth, &slip.amount) != 4)
        abort();
    dl_iterate_phdr(visit_module, NULL);
}

__attribute__((destructor)) static void write_census(void)
{
    FILE *file = census ? fopen(census, "w") : NULL;
    if (!file)
        return;
    for (const struct group *group = groups; group < groups + GROUPS; group++)
        if (group->key)
            fprintf(file, "%lu %s %zu %lu\n", group->key, group->function, group->size, group->count);
    fclose(file);
}
