#include "cli/target/symbols/elf_image.h"

#include <glib.h>
#include <string.h>

enum { MAX_NOTES_SEARCHED = 4096 /* bytes */ };

static uint64_t note_padded(uint64_t size)
{
    return (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

bool note_next(struct note_cursor *cursor, struct note *note)
{
    Elf64_Nhdr header;
    if (cursor->size < sizeof header)
        return false;
    memcpy(&header, cursor->bytes, sizeof header);
    uint64_t body = sizeof header + note_padded(header.n_namesz);
    if (body + header.n_descsz > cursor->size)
        return false;
    *note = (struct note){
        .type = header.n_type,
        .owner = (const char *)cursor->bytes + sizeof header,
        .owner_size = header.n_namesz,
        .bytes = cursor->bytes + body,
        .size = header.n_descsz,
    };
    size_t length = MIN(body + note_padded(header.n_descsz), cursor->size);
    cursor->bytes += length;
    cursor->size -= length;
    return true;
}

bool note_is_from(const struct note *note, const char *owner)
{
    return note->owner_size == strlen(owner) + 1 && memcmp(note->owner, owner, note->owner_size) == 0;
}

Elf64_Phdr elf_image_program_header(const struct elf_image *image, size_t index)
{
    Elf64_Phdr header;
    memcpy(&header, image->bytes + image->header.e_phoff + index * sizeof header, sizeof header);
    return header;
}

static void find_build_id(struct elf_image *image, const Elf64_Phdr *notes)
{
    if (notes->p_offset >= image->size)
        return;
    uint64_t size = MIN(notes->p_filesz, image->size - notes->p_offset);
    struct note_cursor cursor = {image->bytes + notes->p_offset, MIN(size, MAX_NOTES_SEARCHED)};
    for (struct note note; note_next(&cursor, &note);)
        if (note.type == NT_GNU_BUILD_ID && note_is_from(&note, ELF_NOTE_GNU) &&
            note.size <= MAX_BUILD_ID_SIZE)
            for (size_t i = 0; i < note.size; i++)
                g_snprintf(image->build_id + 2 * i, sizeof "ff", "%02x", note.bytes[i]);
}

static bool add_load(struct elf_image *image, const Elf64_Phdr *load)
{
    uint64_t end;
    if (__builtin_add_overflow(load->p_vaddr, load->p_memsz, &end) || load->p_filesz > load->p_memsz)
        return false;
    if (image->end == 0) {
        if (load->p_offset > load->p_vaddr)
            return false;
        image->start = load->p_vaddr - load->p_offset;
    } else if (load->p_vaddr < image->end) {
        return false;
    }
    image->end = end;
    if ((load->p_flags & PF_W) && load->p_filesz && !image->data)
        image->data = load->p_vaddr;
    return true;
}

bool elf_image_parse(struct elf_image *image, const uint8_t *bytes, uint64_t size)
{
    Elf64_Ehdr *header = &image->header;
    if (size < sizeof *header || memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return false;
    *image = (struct elf_image){.bytes = bytes, .size = size};
    memcpy(header, bytes, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || (header->e_type != ET_EXEC && header->e_type != ET_DYN) ||
        header->e_phentsize != sizeof(Elf64_Phdr) || header->e_phnum > MAX_PROGRAM_HEADERS ||
        header->e_phoff > size || header->e_phnum > (size - header->e_phoff) / sizeof(Elf64_Phdr))
        return false;

    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr part = elf_image_program_header(image, i);
        if (part.p_type == PT_LOAD && !add_load(image, &part))
            return false;
        if (part.p_type == PT_NOTE)
            find_build_id(image, &part);
        if (part.p_type == PT_DYNAMIC) {
            image->dynamic.address = part.p_vaddr;
            image->dynamic.size = part.p_memsz;
        }
    }
    return image->start < image->end;
}

bool elf_image_same_build(const struct elf_image *a, const struct elf_image *b)
{
    if (a->header.e_machine != b->header.e_machine)
        return false;
    if (*a->build_id && *b->build_id)
        return strcmp(a->build_id, b->build_id) == 0;
    return a->header.e_entry == b->header.e_entry && a->header.e_phnum == b->header.e_phnum &&
           memcmp(a->bytes + a->header.e_phoff, b->bytes + b->header.e_phoff,
                  a->header.e_phnum * sizeof(Elf64_Phdr)) == 0;
}
