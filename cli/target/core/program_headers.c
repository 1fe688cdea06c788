#include "cli/target/core/program_headers.h"

#include "cli/base/range.h"

#include <stdbool.h>

/* Past PN_XNUM the count is in a section header at the end of the file.  If that was cut off, the table is
 * taken to run up to the first contents. */
static bool count_headers(const uint8_t *bytes, uint64_t size, const Elf64_Ehdr *header, uint64_t *count)
{
    Elf64_Shdr section;
    *count = header->e_phnum;
    if (header->e_phnum != PN_XNUM)
        return true;
    if (!header->e_shoff || bytes_held(size, header->e_shoff, sizeof section) < sizeof section)
        return false;
    memcpy(&section, bytes + header->e_shoff, sizeof section);
    *count = section.sh_info;
    return true;
}

static bool is_sound(const Elf64_Phdr *load)
{
    uint64_t end;
    return load->p_memsz > 0 && load->p_filesz <= load->p_memsz && load->p_vaddr % sizeof(uint64_t) == 0 &&
           !__builtin_add_overflow(load->p_vaddr, load->p_memsz, &end) &&
           !__builtin_add_overflow(load->p_offset, load->p_filesz, &end);
}

GArray *program_headers_read(const uint8_t *bytes, uint64_t size, const Elf64_Ehdr *header,
                             struct unread_headers *unread)
{
    uint64_t count, contents = UINT64_MAX, index = 0;
    bool counted = count_headers(bytes, size, header, &count);
    uint64_t held = bytes_held(size, header->e_phoff, UINT64_MAX) / sizeof(Elf64_Phdr);
    GArray *loads = g_array_new(false, false, sizeof(struct load));
    for (; index < held && (!counted || index < count); index++) {
        uint64_t position = header->e_phoff + index * sizeof(Elf64_Phdr);
        if (!counted && position + sizeof(Elf64_Phdr) > contents)
            break;
        struct load load;
        memcpy(&load.header, bytes + position, sizeof load.header);
        load.offset = load.header.p_offset;
        if (!counted && load.header.p_type == PT_NULL)
            break;
        if (load.header.p_filesz)
            contents = MIN(contents, load.offset);
        if (load.header.p_type == PT_NOTE || (load.header.p_type == PT_LOAD && is_sound(&load.header)))
            g_array_append_val(loads, load);
        else if (load.header.p_type < PT_LOPROC || load.header.p_type > PT_HIPROC)
            unread->damaged++;
    }
    unread->cut_off = count > index ? count - index : 0;
    g_array_sort(loads, compare_starts);
    return loads;
}

/* A table that goes on past `size` does no harm: the entries so far point beyond its end. */
uint64_t core_expected_length(const uint8_t *bytes, uint64_t size)
{
    enum { TRAILER = 16 << 20 }; /* for padding, and the sections that gcore adds */
    Elf64_Ehdr header = {0};
    memcpy(&header, bytes, MIN(size, sizeof header));
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type != ET_CORE ||
        header.e_phentsize != sizeof(Elf64_Phdr))
        return 0;
    struct unread_headers unread = {0};
    g_autoptr(GArray) loads = program_headers_read(bytes, size, &header, &unread);
    uint64_t end = MAX(header.e_phoff, header.e_phnum == PN_XNUM ? header.e_shoff : 0);
    for (size_t i = 0; i < loads->len; i++) {
        const Elf64_Phdr *load = &g_array_index(loads, struct load, i).header;
        end = MAX(end, load->p_filesz ? load->p_offset + load->p_filesz : 0);
    }
    return MIN(end, UINT64_MAX - TRAILER) + TRAILER;
}
