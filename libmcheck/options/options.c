#include "libmcheck/options/options.h"

#include "libmcheck/include/heapward/mcheck.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/stack_layout.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma weak mcheck_default_options

enum { LARGEST_PAGE = 64 << 10, BAD_OPTIONS_STATUS = 1 };

static const char *const level_names[] = {"fast", "full", "guard", NULL};
static const char *const format_names[] = {"text", "json", NULL};
static const char *const side_names[] = {"after", "before", NULL};
static const char *const method_names[] = {"auto", "mprotect", NULL};

#define AT(name) offsetof(struct options, name)
static const struct option_spec specs[] = {
#define FLAG(name, initial, help) {#name, OPTION_FLAG, AT(name), 0, 1, NULL, help},
#define NUMBER(name, initial, least, most, help) {#name, OPTION_NUMBER, AT(name), least, most, NULL, help},
#define CHOICE(name, initial, words, help) {#name, OPTION_CHOICE, AT(name), 0, 0, words, help},
#define TEXT(name, bytes, help) {#name, OPTION_TEXT, AT(name), 0, bytes, NULL, help},
#include "libmcheck/options/options.def"
#undef FLAG
#undef NUMBER
#undef CHOICE
#undef TEXT
};

static const struct option_table table = {specs, COUNT_OF(specs)};

/* Whole pages can be found in this, whatever their size. */
static char storage[sizeof(struct options) + 2 * LARGEST_PAGE];

const struct options *options;

void options_reset(struct options *values)
{
#define FLAG(name, initial, ...) values->name = (initial);
#define NUMBER FLAG
#define CHOICE FLAG
#define TEXT(name, ...) values->name[0] = '\0';
#include "libmcheck/options/options.def"
}

bool options_apply(struct options *values, const char *input, struct text *error)
{
    return !input || options_parse(&table, input, values, error);
}

static bool split_guard_site(struct options *values, struct text *error)
{
    char *site = values->guard_site;
    size_t length = strlen(site), plus = length;
    while (plus > 0 && site[plus] != '+')
        plus--;
    if (plus > 0 && parse_number(site + plus + 1, length - plus - 1, &values->guard_site_offset)) {
        site[plus] = '\0';
        return true;
    }
    text_add(error, "bad value '");
    text_escaped(error, site, length);
    text_add(error, "' for 'guard_site'; expected MODULE+0xOFFSET, as a report prints it");
    return false;
}

static int stream_named(const char *path)
{
    if (!*path || string_equals(path, "stderr"))
        return STDERR_FILENO;
    return string_equals(path, "stdout") ? STDOUT_FILENO : LOG_TO_FILE;
}

/* The program may change its folder before it has anything to report. */
static void make_absolute(char *path)
{
    size_t length = strlen(path);
    char *moved = memmove(path + PATH_MAX - 1 - length, path, length + 1);
    size_t folder = os_working_folder(path, (size_t)(moved - path));
    if (folder > 0)
        path[folder++] = '/';
    memmove(path + folder, moved, length + 1);
}

bool options_finish(struct options *values, struct text *error)
{
    if (!is_power_of_two(values->guard_align)) {
        text_format(error, "bad value '%lu' for 'guard_align'; expected a power of two: did you mean '%lu'?",
                    values->guard_align, (size_t)1 << floor_log2(values->guard_align));
        return false;
    }
    values->log_stream = stream_named(values->log_path);
    if (values->log_stream == LOG_TO_FILE && values->log_path[0] != '/')
        make_absolute(values->log_path);
    if (values->learned_sites[0] && values->learned_sites[0] != '/')
        make_absolute(values->learned_sites);
    return !values->guard_site[0] || split_guard_site(values, error);
}

struct settings options_to_settings(const struct options *values, enum level level)
{
    struct settings chosen = settings_of_level((enum level)option_or(values->level, level));
    chosen.check_family = option_or(values->alloc_dealloc_mismatch, chosen.check_family);
    chosen.check_size = option_or(values->new_delete_type_mismatch, chosen.check_size);
    chosen.huge_pages = values->huge_pages;
    chosen.guard_before = values->guard_side;
    /* Advice spoils cores, but an experiment leaves none. */
    chosen.guard_by_protection = (chosen.guard_by_protection && !values->experiment) || values->guard_method;
    chosen.context_cache = values->context_cache_mb * MIB;
    chosen.guard_effort = values->guard_effort;
    chosen.guard_alignment = values->guard_align;
    chosen.guard_budget = values->guard_budget_mb * MIB;
    /* Suppressions name frames as far up as LeakSanitizer's stacks go. */
    if (chosen.level != LEVEL_FAST && (*values->journal || *values->suppressions))
        chosen.stack_depth = MATCHED_STACK_DEPTH;
    if (values->malloc_context_size != OPTION_UNSET) {
        chosen.stack_depth = (unsigned)max_size(values->malloc_context_size, 1);
        chosen.whole_stacks = true;
    }
    if (values->quarantine_size_mb != OPTION_UNSET)
        chosen.quarantine_bytes = values->quarantine_size_mb * MIB;
    chosen.sample_rate = option_or(values->sample_rate, chosen.sample_rate);
    /* Spacing by the clock would make a chosen rate inexact, and a seeded run unrepeatable. */
    if (values->sample_rate != OPTION_UNSET || values->seed != OPTION_UNSET)
        chosen.sample_spacing = 0;
    return chosen;
}

static _Noreturn void refuse(const char *source, struct text *error)
{
    text_to_stderr("libmcheck: %s: %s\n", source, text_string(error));
    os_exit(BAD_OPTIONS_STATUS);
}

_Noreturn void options_refuse(struct text *error)
{
    refuse("MCHECK_OPTIONS", error);
}

void options_start(void)
{
    size_t page = os_page_size();
    struct options *values = (struct options *)align_up((uintptr_t)storage, page);
    char buffer[400];
    struct text error = TEXT_IN(buffer);
    options_reset(values);
    if (!options_apply(values, mcheck_default_options, &error))
        refuse("mcheck_default_options", &error);
    if (!options_apply(values, os_environment("MCHECK_OPTIONS"), &error) || !options_finish(values, &error))
        options_refuse(&error);
    os_protect(values, align_up(sizeof *values, page), PROT_READ);
    options = values;
}

void options_describe(const struct settings *chosen, bool halts, struct text *text)
{
    static struct options shown;
    shown = *options;
    shown.level = chosen->level;
    shown.halt_on_error = halts;
    shown.alloc_dealloc_mismatch = chosen->check_family;
    shown.new_delete_type_mismatch = chosen->check_size;
    shown.malloc_context_size = chosen->stack_depth;
    shown.quarantine_size_mb = chosen->quarantine_bytes / MIB;
    shown.sample_rate = chosen->sample_rate;
    struct text site = TEXT_IN(shown.guard_site);
    if (options->guard_site[0])
        text_format(&site, "%s+0x%lx", options->guard_site, options->guard_site_offset);
    text_string(&site);
    text_add(text, "MCHECK_OPTIONS, as NAME=VALUE pairs separated by colons; see libmcheck(7):\n");
    options_print(&table, &shown, text);
}
