#include "cli/cmd/command.h"
#include "cli/output/log_text.h"
#include "cli/output/terminal.h"

#include <string.h>

static char *executable, *sysroot;

static const GOptionEntry entries[] = {
    {"exe", 0, 0, G_OPTION_ARG_FILENAME, &executable, "The program, or its debug file, if it has moved",
     "FILE"},
    {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot,
     "A copy of the files of the machine that wrote the log", "DIR"},
    G_OPTION_ENTRY_NULL,
};

static bool symbolize(const char *path, GError **error)
{
    if (executable && !g_file_test(executable, G_FILE_TEST_IS_REGULAR))
        return fail(error, "--exe %s is not a file", executable);
    if (sysroot && !g_file_test(sysroot, G_FILE_TEST_IS_DIR))
        return fail(error, "--sysroot %s is not a folder", sysroot);
    bool from_input = !path || strcmp(path, "-") == 0;
    const char *name = from_input ? "standard input" : path;
    FILE *log = from_input ? stdin : fopen(path, "re");
    if (!log)
        return fail_errno(error, "cannot open %s", name);

    g_autoptr(Symbols) symbols = symbols_new(sysroot, executable);
    uint64_t places = 0;
    bool copied = print_symbolized_log(stdout, log, symbols, &places, error);
    fclose(log);
    g_prefix_error(error, "%s: ", name);
    fflush(stdout);
    const GPtrArray *problems = symbols_problems(symbols);
    for (unsigned i = 0; i < problems->len; i++)
        print_line(stderr, "heapward symbolize: %s; try --exe or --sysroot",
                   (const char *)problems->pdata[i]);
    if (copied && places == 0 && !from_input)
        print_line(stderr, "heapward symbolize: %s has no frames of the form (MODULE+0xOFFSET)", name);
    return copied;
}

static int run(const struct command *command, int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) operands =
        command_parse(command, argv, (const GOptionEntry *[]){entries, NULL}, 0, 1, &error);
    return operands && symbolize(operands[0], &error) ? STATUS_OK : command_failed(command, error);
}

const struct command command_symbolize = {
    .name = "symbolize",
    .operands = "[LOG]",
    .summary = "Add functions, files and lines to the reports in a log",
    .examples = "  heapward symbolize server.log\n"
                "  journalctl -u server | heapward symbolize --exe build/server\n",
    .run = run,
};
