#include "libmcheck/rt/unwind/private_library.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "libmcheck/rt/os/machine.h"
#include "libmcheck/rt/os/machine_code.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/text.h"

enum { MOST_SEGMENTS = 32 };

/* The start of the file.  Linkers put the table of segments right after the header. */
struct head {
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
};

/* Opens the first such file that is not for another processor, and reads its head. */
static int open_in(const char *folders, const char *name, struct head *head)
{
    while (folders && *folders) {
        char buffer[PATH_MAX];
        struct text path = TEXT_IN(buffer);
        for (; *folders && *folders != ':'; folders++)
            text_bytes(&path, folders, 1);
        folders += *folders == ':';
        if (path.length == 0 || path.length + strlen(name) + 1 > path.capacity)
            continue;
        text_format(&path, "/%s", name);
        int descriptor = os_open(text_string(&path), O_RDONLY, 0);
        if (descriptor < 0)
            continue;
        if (os_read(descriptor, head, sizeof *head) != sizeof *head)
            *head = (struct head){0};
        if (memcmp(head->header.e_ident, ELFMAG, SELFMAG) != 0 || head->header.e_machine == MACHINE_ELF)
            return descriptor;
        os_close(descriptor);
    }
    return -1;
}

static bool is_loadable(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
           header->e_type == ET_DYN && header->e_phoff == sizeof *header && header->e_phnum <= MOST_SEGMENTS;
}

static bool map_segment(int descriptor, uintptr_t bias, const Elf64_Phdr *segment)
{
    uintptr_t address = bias + segment->p_vaddr, start = align_down(address, os_page_size());
    uintptr_t file_end = address + segment->p_filesz, end = align_up(file_end, os_page_size());
    int protection =
        PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (!os_map_file_over((void *)start, end - start, protection, descriptor,
                          segment->p_offset - (address - start)))
        return false;
    if (!(segment->p_flags & PF_W))
        return true;
    /* The writable segment is the last, so this fails if the file was cut short. */
    if (!address_is_readable(end - sizeof(uintptr_t)))
        return false;
    memset((void *)file_end, 0, end - file_end);
    return true;
}

static bool map_segments(int descriptor, const struct head *head, struct dynamic *tables)
{
    size_t length = 0, dynamic = 0;
    for (const Elf64_Phdr *segment = head->segments; segment < head->segments + head->header.e_phnum;
         segment++) {
        if (segment->p_type == PT_LOAD)
            length = align_up(segment->p_vaddr + segment->p_memsz, os_page_size());
        else if (segment->p_type == PT_DYNAMIC)
            dynamic = segment->p_vaddr;
    }
    /* What the file does not cover stays zero, as its variables need. */
    char *start = dynamic != 0 && dynamic < length ? os_map(length) : NULL;
    if (!start)
        return false;
    for (const Elf64_Phdr *segment = head->segments; segment < head->segments + head->header.e_phnum;
         segment++)
        if (segment->p_type == PT_LOAD && !map_segment(descriptor, (uintptr_t)start, segment)) {
            os_unmap(start, length);
            return false;
        }
    *tables = dynamic_read((uintptr_t)start, (const Elf64_Dyn *)(start + dynamic));
    return true;
}

static void relocate(const struct dynamic *tables, const Elf64_Rela *relocation, import_finder *find)
{
    uint64_t type = ELF64_R_TYPE(relocation->r_info);
    const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
    uintptr_t value = tables->bias;
    if (type == MACHINE_JUMP_SLOT || type == MACHINE_GLOBAL_DATA || type == MACHINE_ABSOLUTE)
        value = symbol->st_shndx != SHN_UNDEF ? tables->bias + symbol->st_value
                                              : (uintptr_t)find(dynamic_name(tables, symbol),
                                                                ELF64_ST_BIND(symbol->st_info) == STB_WEAK);
    else if (type != MACHINE_RELATIVE)
        return;
    *(uintptr_t *)(tables->bias + relocation->r_offset) = value + (uintptr_t)relocation->r_addend;
}

/* An even entry is the offset of a word that needs the bias.  An odd one has a bit for each of the next 63.
 */
static void relocate_packed(const struct dynamic *tables)
{
    uintptr_t *next = NULL;
    for (size_t i = 0; i < tables->packed_count; i++) {
        uint64_t entry = tables->packed_relocations[i];
        if (entry % 2 == 0) {
            next = (uintptr_t *)(tables->bias + entry);
            *next++ += tables->bias;
            continue;
        }
        for (unsigned bit = 1; next && bit < 64; bit++, next++)
            if (entry >> bit & 1)
                *next += tables->bias;
    }
}

bool private_library_load(const char *name, const char *folders, import_finder *find, struct dynamic *tables)
{
    struct head head;
    int descriptor = open_in(os_environment("LD_LIBRARY_PATH"), name, &head);
    if (descriptor < 0 && (descriptor = open_in(folders, name, &head)) < 0)
        return false;
    bool mapped = is_loadable(&head.header) && map_segments(descriptor, &head, tables);
    os_close(descriptor);
    if (!mapped)
        return false;
    relocate_packed(tables);
    for (size_t table = 0; table < COUNT_OF(tables->relocations); table++)
        for (size_t i = 0; i < tables->relocations[table].count; i++)
            relocate(tables, &tables->relocations[table].entries[i], find);
    return true;
}
