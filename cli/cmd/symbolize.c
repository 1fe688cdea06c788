/* heapward symbolize: a log, with source lines. */
#include "cli/base/overwrite.h"
#include "cli/cmd/command.h"
#include "cli/output/run/log_text.h"
#include "cli/target/symbols/moved_files.h"

#include <string.h>

static bool symbolize(const struct command *command, const char *path, struct symbols *symbols,
                      GError **error)
{
    bool from_input = !path || strcmp(path, "-") == 0;
    const char *name = from_input ? "standard input" : path;
    if (!check_no_overwrite("-", from_input ? "-" : path, error))
        return false;
    FILE *log = from_input ? stdin : fopen(path, "re");
    if (!log)
        return fail_errno(error, "cannot open %s", name);

    uint64_t places = 0;
    bool copied = print_symbolized_log(stdout, log, symbols, &places, error);
    fclose(log);
    g_prefix_error(error, "%s: ", name);
    fflush(stdout);
    const GPtrArray *problems = symbols_problems(symbols);
    for (unsigned i = 0; i < problems->len; i++)
        command_warn(command, "%s; try --exe or --sysroot", (const char *)problems->pdata[i]);
    if (copied && places == 0 && !from_input && !ferror(stdout))
        command_warn(command, "%s has no frames of the form (MODULE+0xOFFSET)", name);
    return copied;
}

static int run(struct invocation *invocation, GError **error)
{
    const char *executable = NULL, *sysroot = NULL;
    const GOptionEntry flags[] = {
        {"exe", 0, 0, G_OPTION_ARG_FILENAME, &executable, "The program, or its debug file, if it has moved",
         "FILE"},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot,
         "A copy of the files of the machine that wrote the log", "DIR"},
        {0},
    };
    if (!command_parse(invocation, (const GOptionEntry *[]){flags, NULL}, 0, 1, error) ||
        !moved_files_check(executable, sysroot, error))
        return STATUS_ERROR;
    g_autoptr(Symbols) symbols = symbols_new(sysroot, executable);
    return symbolize(invocation->command, invocation->operands[0], symbols, error) ? STATUS_OK : STATUS_ERROR;
}

const struct command command_symbolize = {
    .name = "symbolize",
    .operands = "[LOG]",
    .summary = "Add functions, files and lines to the reports in a log",
    .examples = "  heapward symbolize server.log\n"
                "  journalctl -u server | heapward symbolize --exe build/server\n",
    .run = run,
};
