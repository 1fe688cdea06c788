/* The core loader, on cores built here: shapes that are hard to get from a kernel, and hostile ones. */
#include "cli/target/core/core.h"
#include "cli/target/core/core_format.h"
#include "cli/target/core/program_headers.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>
#include <signal.h>
#include <string.h>

enum { PAGE = 4096, BASE = 0x10000000, THREAD = 77, AARCH64_REGISTERS = 34, AARCH64_PC = 32 };

struct span {
    uint64_t address, size, dumped;
};

static void add_note(GByteArray *core, const char *owner, uint32_t type, const void *body, uint32_t size)
{
    char name[8] = "";
    Elf64_Nhdr header = {g_strlcpy(name, owner, sizeof name) + 1, size, type};
    g_byte_array_append(core, (const void *)&header, sizeof header);
    g_byte_array_append(core, (const void *)name, sizeof name);
    g_byte_array_append(core, body, size);
}

static Elf64_Ehdr *header_of(GByteArray *core)
{
    return (Elf64_Ehdr *)core->data;
}

/* Entry 0 is the notes'. */
static Elf64_Phdr *table_of(GByteArray *core)
{
    return (Elf64_Phdr *)(header_of(core) + 1);
}

/* An aarch64 core in the kernel's layout, in which each word holds its own address. */
static GByteArray *build(const struct span *spans, size_t count, size_t misalignment)
{
    size_t notes = sizeof(Elf64_Ehdr) + (count + 1) * sizeof(Elf64_Phdr);
    GByteArray *core = g_byte_array_new_take(g_malloc0(notes), notes);
    struct {
        struct status_note status;
        uint64_t registers[AARCH64_REGISTERS + 1];
    } thread = {{.current_signal = SIGSEGV, .thread = THREAD}, {[AARCH64_PC] = BASE}};
    add_note(core, "CORE", NT_PRSTATUS, &thread, sizeof thread);
    add_note(core, "LINUX", NT_ARM_TLS, &(uint64_t){BASE + 16}, sizeof(uint64_t));
    table_of(core)[0] = (Elf64_Phdr){.p_type = PT_NOTE, .p_offset = notes, .p_filesz = core->len - notes};
    g_byte_array_append(core, (const void *)&thread, misalignment);

    for (size_t i = 0; i < count; i++) {
        table_of(core)[i + 1] = (Elf64_Phdr){PT_LOAD, PF_R | PF_W,     core->len,     spans[i].address,
                                             0,       spans[i].dumped, spans[i].size, 1};
        for (uint64_t word = spans[i].address; word - spans[i].address < spans[i].dumped; word += sizeof word)
            g_byte_array_append(core, (const void *)&word, sizeof word);
    }
    *header_of(core) = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = EM_AARCH64,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = MIN(count + 1, PN_XNUM),
    };
    if (count + 1 >= PN_XNUM) {
        header_of(core)->e_shoff = core->len;
        g_byte_array_append(core, (const void *)&(Elf64_Shdr){.sh_info = count + 1}, sizeof(Elf64_Shdr));
    }
    return core;
}

static const struct span usual[] = {
    {BASE, PAGE, PAGE},
    {BASE + PAGE, PAGE, PAGE},
    {BASE + 2 * PAGE, PAGE, 0},
    {BASE + 8 * PAGE, 2 * PAGE, 2 * PAGE},
};

static GByteArray *build_usual(void)
{
    return build(usual, G_N_ELEMENTS(usual), 0);
}

static struct target *open_cut(const GByteArray *core, size_t lost)
{
    struct target *target = target_open_bytes(core->data, core->len - lost, NULL);
    assert_non_null(target);
    return target;
}

static void assert_holds(const struct target *target, uint64_t address)
{
    const uint64_t *word = target_bytes(target, address, sizeof *word);
    assert_non_null(word);
    assert_int_equal((uintptr_t)word % sizeof *word, 0);
    assert_int_equal(*word, address);
}

static void reads_threads_and_the_signal(void **state)
{
    g_autoptr(GByteArray) core = build_usual();
    g_autoptr(Target) target = open_cut(core, 0);
    assert_true(target->complete);
    assert_null(target->warnings[0]);
    assert_int_equal(target->machine, MACHINE_AARCH64);
    assert_int_equal(target->signal.number, SIGSEGV);
    assert_int_equal(target->thread_count, 1);
    assert_int_equal(target->threads[0].id, THREAD);
    assert_int_equal(target->threads[0].thread_pointer, BASE + 16);
    size_t count;
    assert_int_equal(target_calls(target, target->threads, &count)[0].pc, BASE);
}

static void reads_across_segments_but_not_into_undumped_memory(void **state)
{
    g_autoptr(GByteArray) core = build_usual();
    g_autoptr(Target) target = open_cut(core, 0);
    uint64_t words[2];
    assert_non_null(target_bytes(target, BASE, 2 * PAGE));
    assert_null(target_bytes(target, BASE, 2 * PAGE + 1));
    assert_null(target_bytes(target, BASE, UINT64_MAX));
    assert_null(target_bytes(target, UINT64_MAX, 1));
    assert_false(target_read(target, BASE + 2 * PAGE - 8, words, sizeof words));
    assert_non_null(target_segment_at(target, BASE + 2 * PAGE));
    assert_false(target_is_missing(target, 0, UINT64_MAX));
    assert_int_equal(target_resident_bytes(target, BASE + 8, UINT64_MAX), 4 * PAGE - 8);
}

static void counts_what_a_cut_lost(void **state)
{
    g_autoptr(GByteArray) core = build_usual();
    g_autoptr(Target) target = open_cut(core, PAGE + 4);
    assert_false(target->complete);
    assert_int_equal(target->missing_bytes, PAGE + 4);
    assert_holds(target, BASE + 9 * PAGE - 16);
    assert_null(target_bytes(target, BASE + 9 * PAGE - 8, 8));
    assert_false(target_is_missing(target, BASE, BASE + 9 * PAGE - 4));
    assert_true(target_is_missing(target, BASE, BASE + 9 * PAGE - 3));
}

static void never_calls_a_cut_core_complete(void **state)
{
    g_autoptr(GByteArray) core = build_usual();
    for (size_t size = 0; size < core->len; size += size < PAGE ? 1 : 509) {
        g_autofree void *exact = g_memdup2(core->data, size);
        g_autoptr(GError) error = NULL;
        g_autoptr(Target) target = target_open_bytes(exact, size, &error);
        assert_true(target ? !target->complete && target->warnings[0] : error != NULL);
    }
}

static void reads_more_segments_than_the_header_can_count(void **state)
{
    enum { COUNT = 70000 };
    g_autofree struct span *spans = g_new(struct span, COUNT);
    for (uint64_t i = 0; i < COUNT; i++)
        spans[i] = (struct span){BASE + 2 * i * PAGE, PAGE, 8};
    g_autoptr(GByteArray) core = build(spans, COUNT, 0);
    g_autoptr(Target) whole = open_cut(core, 0);
    assert_true(whole->complete);
    assert_int_equal(whole->segment_count, COUNT);
    assert_holds(whole, spans[COUNT - 1].address);

    g_autoptr(Target) without_count = open_cut(core, sizeof(Elf64_Shdr) + 8);
    assert_int_equal(without_count->segment_count, COUNT);
    assert_int_equal(without_count->missing_bytes, 8);
    assert_holds(without_count, spans[COUNT - 2].address);
}

static void expects_the_length_that_the_headers_give(void **state)
{
    enum { COUNT = 400000, FIRST_LOOK = 1 << 20, TRAILER = 16 << 20 };
    g_autofree struct span *spans = g_new(struct span, COUNT);
    for (uint64_t i = 0; i < COUNT; i++)
        spans[i] = (struct span){BASE + 2 * i * PAGE, PAGE, 8};
    g_autoptr(GByteArray) core = build(spans, COUNT, 0);
    assert_in_range(core_expected_length(core->data, FIRST_LOOK), core->len, core->len + TRAILER);
    table_of(core)[COUNT].p_filesz = table_of(core)[COUNT].p_memsz = UINT64_C(1) << 36;
    assert_true(core_expected_length(core->data, core->len) > UINT64_C(1) << 36);
    header_of(core)->e_type = ET_DYN;
    assert_int_equal(core_expected_length(core->data, core->len), 0);
}

static void aligns_memory_that_the_file_does_not(void **state)
{
    g_autoptr(GByteArray) core = build(usual, G_N_ELEMENTS(usual), 4);
    g_autoptr(Target) target = open_cut(core, 0);
    assert_true(target->complete);
    assert_holds(target, BASE + 9 * PAGE);
}

static void drops_only_the_unsound_segment(void **state)
{
    for (int fault = 0; fault < 5; fault++) {
        g_autoptr(GByteArray) core = build_usual();
        Elf64_Phdr *table = table_of(core), *last = &table[G_N_ELEMENTS(usual)];
        if (fault == 0)
            last->p_offset = table[2].p_offset + 8;
        else if (fault == 1)
            last->p_vaddr = BASE + PAGE + 8;
        else if (fault == 2)
            last->p_vaddr = -(uint64_t)PAGE;
        else if (fault == 3)
            last->p_filesz = UINT64_MAX;
        else
            last->p_type = PT_NULL;
        g_autoptr(Target) target = open_cut(core, 0);
        assert_false(target->complete);
        assert_int_equal(target->segment_count, G_N_ELEMENTS(usual) - 1);
        assert_holds(target, BASE + PAGE + 8);
    }
}

static void keeps_memory_when_the_notes_are_damaged(void **state)
{
    g_autoptr(GByteArray) core = build_usual();
    ((Elf64_Nhdr *)(core->data + table_of(core)[0].p_offset))->n_descsz = UINT32_MAX;
    g_autoptr(Target) target = open_cut(core, 0);
    assert_false(target->complete);
    assert_int_equal(target->thread_count, 0);
    assert_holds(target, BASE);
}

/* Makes the page of segment `index` the headers of a library with two one-page parts. */
static void put_library(GByteArray *core, size_t index, uint64_t second_part)
{
    Elf64_Ehdr *header = (Elf64_Ehdr *)(core->data + table_of(core)[index + 1].p_offset);
    Elf64_Phdr *parts = (Elf64_Phdr *)(header + 1);
    *header = *header_of(core);
    header->e_type = ET_DYN;
    header->e_phnum = 2;
    parts[0] = (Elf64_Phdr){PT_LOAD, PF_R, 0, 0, 0, PAGE, PAGE, PAGE};
    parts[1] = (Elf64_Phdr){PT_LOAD, PF_R | PF_W, PAGE, second_part, 0, PAGE, PAGE, PAGE};
}

static void finds_what_lies_in_the_gap_of_a_module(void **state)
{
    struct span spans[5];
    for (uint64_t i = 0; i < G_N_ELEMENTS(spans); i++)
        spans[i] = (struct span){BASE + i * PAGE, PAGE, PAGE};
    g_autoptr(GByteArray) core = build(spans, G_N_ELEMENTS(spans), 0);
    put_library(core, 0, 4 * PAGE);
    put_library(core, 1, PAGE);
    g_autoptr(Target) target = open_cut(core, 0);
    assert_int_equal(target->module_count, 2);
    assert_int_equal(target_module_at(target, BASE + 2 * PAGE)->bias, BASE + PAGE);
    assert_null(target_module_at(target, BASE + 3 * PAGE));
    assert_int_equal(target_module_at(target, BASE + 4 * PAGE)->bias, BASE);
}

static void lists_32768_modules_at_most(void **state)
{
    enum { MOST = 32768, PAGES = 2 * (MOST + 1) };
    g_autofree struct span *spans = g_new(struct span, PAGES);
    for (uint64_t i = 0; i < PAGES; i++)
        spans[i] = (struct span){BASE + i * PAGE, PAGE, i % 2 ? 0 : PAGE};
    g_autoptr(GByteArray) core = build(spans, PAGES, 0);
    for (size_t i = 0; i < PAGES; i += 2)
        put_library(core, i, PAGE);
    g_autoptr(Target) target = open_cut(core, 0);
    assert_int_equal(target->module_count, MOST);
}

static void names_what_it_cannot_read(void **state)
{
    static const struct {
        size_t offset;
        uint8_t value;
        const char *words;
    } cases[] = {
        {0, 'x', "not a core file"},
        {EI_CLASS, ELFCLASS32, "32-bit"},
        {EI_DATA, ELFDATA2MSB, "not little-endian"},
        {offsetof(Elf64_Ehdr, e_type), ET_DYN, "not a core"},
        {offsetof(Elf64_Ehdr, e_machine), EM_RISCV, "ELF machine 243"},
        {offsetof(Elf64_Ehdr, e_phentsize), 1, "damaged ELF header"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GByteArray) core = build_usual();
        g_autoptr(GError) error = NULL;
        core->data[cases[i].offset] = cases[i].value;
        assert_null(target_open_bytes(core->data, core->len, &error));
        assert_non_null(strstr(error->message, cases[i].words));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_threads_and_the_signal),
        cmocka_unit_test(reads_across_segments_but_not_into_undumped_memory),
        cmocka_unit_test(counts_what_a_cut_lost),
        cmocka_unit_test(never_calls_a_cut_core_complete),
        cmocka_unit_test(reads_more_segments_than_the_header_can_count),
        cmocka_unit_test(expects_the_length_that_the_headers_give),
        cmocka_unit_test(aligns_memory_that_the_file_does_not),
        cmocka_unit_test(drops_only_the_unsound_segment),
        cmocka_unit_test(keeps_memory_when_the_notes_are_damaged),
        cmocka_unit_test(finds_what_lies_in_the_gap_of_a_module),
        cmocka_unit_test(lists_32768_modules_at_most),
        cmocka_unit_test(names_what_it_cannot_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
