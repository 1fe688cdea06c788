/* The journal's reader, suppression files, and the escaping of foreign text. */
#include "cli/base/printable.h"
#include "cli/base/shell.h"
#include "cli/base/units.h"
#include "cli/run/ledger.h"
#include "cli/run/suppressions.h"
#include "libmcheck/format/journal.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static void add_record(GByteArray *journal, enum journal_type type, unsigned flags, uint64_t image,
                       uint32_t process, const void *body, size_t size)
{
    struct journal_header header = {JOURNAL_MAGIC,
                                    sizeof header + size,
                                    image,
                                    .writer.own.id = flags & JOURNAL_SPAWNED ? 100 : process,
                                    .other = process,
                                    .type = type,
                                    .flags = flags};
    g_byte_array_append(journal, (const guint8 *)&header, sizeof header);
    g_byte_array_append(journal, body, size);
}

static GByteArray *sample_journal(void)
{
    static const char start[] = "/work/app\0app\0two words", exec[] = "/work\0tool\0tool";
    struct {
        struct finding facts;
        struct journal_frame frame;
        char id_and_path[sizeof "\x01\xab/work/app" - 1];
    } finding = {
        {.kind = FINDING_DOUBLE_FREE, .count = 1}, {0x5010, 0x10, 9, 2, STACK_FOUND}, "\x01\xab/work/app"};

    GByteArray *journal = g_byte_array_new();
    add_record(journal, JOURNAL_START, 0, 1, 100, start, sizeof start);
    add_record(journal, JOURNAL_FINDING, 0, 1, 100, &finding, sizeof finding);
    finding.facts.count = 8;
    add_record(journal, JOURNAL_FINDING, 0, 1, 100, &finding, sizeof finding);
    /* A spawned child that reports before its parent announces it. */
    add_record(journal, JOURNAL_START, 0, 2, 101, start, sizeof start);
    add_record(journal, JOURNAL_EXEC, JOURNAL_SPAWNED, 1, 101, exec, sizeof exec);
    /* A fork whose program never reports; then its ID is used again, by a fork whose exec fails. */
    add_record(journal, JOURNAL_FORK, 0, 3, 102, &(uint64_t){1}, sizeof(uint64_t));
    add_record(journal, JOURNAL_EXEC, 0, 3, 102, exec, sizeof exec);
    add_record(journal, JOURNAL_FORK, 0, 4, 102, &(uint64_t){1}, sizeof(uint64_t));
    add_record(journal, JOURNAL_EXEC, 0, 4, 102, exec, sizeof exec);
    add_record(journal, JOURNAL_EXEC_FAILED, 0, 4, 102, NULL, 0);
    return journal;
}

static void assert_sample_was_read(const struct ledger *ledger)
{
    g_autoptr(GArray) unchecked = census_unchecked(ledger->census);
    assert_int_equal(census_checked(ledger->census), 3);
    assert_int_equal(unchecked->len, 1);
    assert_int_equal(ledger->findings->len, 1);
    const struct resolved_finding *finding = ledger->findings->pdata[0];
    assert_int_equal(finding->facts.count, 8);
    assert_string_equal(finding->commands->pdata[0], "app 'two words'");
    assert_string_equal(frame_site(&finding->stack.frames[0]), "app+0x10");
    assert_string_equal(finding->stack.frames[0].build_id, "01ab");
}

static void journal_may_arrive_in_any_pieces(void **state)
{
    g_autoptr(GByteArray) journal = sample_journal();
    for (size_t cut = 0; cut <= journal->len; cut++) {
        g_autoptr(Ledger) ledger = ledger_new(false);
        size_t done = ledger_feed(ledger, journal->data, cut);
        assert_int_equal(done + ledger_feed(ledger, journal->data + done, journal->len - done), journal->len);
        assert_false(ledger->damaged);
        assert_sample_was_read(ledger);
    }
}

static void junk_in_journal_is_skipped_and_noted(void **state)
{
    g_autoptr(GByteArray) journal = g_byte_array_prepend(sample_journal(), (const guint8 *)"stray text", 10);
    g_autoptr(Ledger) ledger = ledger_new(false);
    assert_int_equal(ledger_feed(ledger, journal->data, journal->len), journal->len);
    assert_true(ledger->damaged);
    assert_sample_was_read(ledger);
}

static void an_overlong_record_is_not_waited_for(void **state)
{
    struct journal_header header = {.magic = JOURNAL_MAGIC, .size = JOURNAL_RECORD_MAX + 1};
    g_autoptr(GByteArray) journal =
        g_byte_array_prepend(sample_journal(), (const guint8 *)&header, sizeof header);
    g_autoptr(Ledger) ledger = ledger_new(false);
    assert_int_equal(ledger_feed(ledger, journal->data, journal->len), journal->len);
    assert_true(ledger->damaged);
    assert_sample_was_read(ledger);
}

static void damaged_journal_stays_in_bounds(void **state)
{
    g_autoptr(GByteArray) journal = sample_journal();
    for (size_t bit = 0; bit < journal->len * 8; bit++) {
        g_autofree guint8 *bytes = g_memdup2(journal->data, journal->len);
        bytes[bit / 8] ^= 1 << bit % 8;
        g_autoptr(Ledger) ledger = ledger_new(false);
        assert_in_range(ledger_feed(ledger, bytes, journal->len), 0, journal->len);
        assert_in_range(census_checked(ledger->census), 0, 5);
    }
}

static void patterns_match_as_leaksanitizers_do(void **state)
{
    static const char *const hits[] = {"copy", "^copy_name$", "c*_*e$", "^*name", "*", "e$", "^c*", "py*am"};
    static const char *const misses[] = {"^opy",       "nam$", "name*copy",   "^copy$",
                                         "copy_name_", "^$",   "copy*y_name$"};
    for (size_t i = 0; i < G_N_ELEMENTS(hits); i++)
        assert_true(suppression_matches(hits[i], "copy_name"));
    for (size_t i = 0; i < G_N_ELEMENTS(misses); i++)
        assert_false(suppression_matches(misses[i], "copy_name"));
}

static void assert_reads_as_clean(const char *bytes, size_t size)
{
    g_autoptr(Suppressions) list = suppressions_new();
    assert_true(suppressions_parse(list, "list", bytes, size, NULL));
    assert_int_equal(list->rules->len, 2);
    const struct rule *entries = rule_at(list, 0);
    assert_string_equal(suppression_kind_name(entries[0].kind), "memory-leak");
    assert_string_equal(entries[0].pattern, "a::{lambda()#1}");
    assert_string_equal(suppression_kind_name(entries[1].kind), "bad-free");
    assert_string_equal(entries[1].pattern, "operator delete");
}

static void untidy_files_read_as_clean_ones(void **state)
{
    static const char *const files[] = {
        "leak:a::{lambda()#1}\nbad-free:operator delete\n",
        "\357\273\277leak:a::{lambda()#1}\r\n\r\nbad-free:operator delete",
        "leak:a::{lambda()#1}\rbad-free:operator delete\r",
        " # why\n\tLeak : a::{lambda()#1}  # why\n \nbad-free:\xc2\xa0operator delete\xc2\xa0\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_reads_as_clean(files[i], strlen(files[i]));
    size_t size;
    g_autofree char *wide = g_convert(files[0], -1, "UTF-16", "UTF-8", NULL, &size, NULL);
    assert_reads_as_clean(wide, size);
}

static void bad_lines_are_named(void **state)
{
    static const char *const files[] = {"\nleak", "\nleak:", "\r\n:x", "\rrace:x",
                                        ("\n" SUPPRESSIONS_HEADING "3")};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(Suppressions) list = suppressions_new();
        g_autoptr(GError) error = NULL;
        assert_false(suppressions_parse(list, "list", files[i], strlen(files[i]), &error));
        assert_true(g_str_has_prefix(error->message, "list:2: "));
    }
}

static void foreign_text_is_escaped(void **state)
{
    g_autofree char *shown = printable("\xc3\xa9\033\n\xc2\x9b\xed\xa0\x80\xc3");
    assert_string_equal(shown, "\xc3\xa9\\x1b\\x0a\\xc2\\x9b\\xed\\xa0\\x80\\xc3");
    g_autofree char *command = shell_join((const char *const[]){"a=b/c", "", "$x'", "\n'\xff", NULL});
    assert_string_equal(command, "a=b/c '' '$x'\\''' $'\\n\\'\\377'");
}

static void numbers_are_for_people(void **state)
{
    assert_string_equal(human_size(1023).text, "1023 B");
    assert_string_equal(human_size(1536).text, "1.5 KiB");
    assert_string_equal(human_size((1 << 20) - 1).text, "1.0 MiB");
    assert_string_equal(human_size(UINT64_MAX).text, "16.0 EiB");
    assert_string_equal(human_count(123456).text, "123,456");
    assert_string_equal(human_count_change(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(journal_may_arrive_in_any_pieces),
        cmocka_unit_test(junk_in_journal_is_skipped_and_noted),
        cmocka_unit_test(an_overlong_record_is_not_waited_for),
        cmocka_unit_test(damaged_journal_stays_in_bounds),
        cmocka_unit_test(patterns_match_as_leaksanitizers_do),
        cmocka_unit_test(untidy_files_read_as_clean_ones),
        cmocka_unit_test(bad_lines_are_named),
        cmocka_unit_test(foreign_text_is_escaped),
        cmocka_unit_test(numbers_are_for_people),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
