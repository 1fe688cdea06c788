/* Chooses the command, and makes sure that what it printed was written. */
#include "config.h"

#include "cli/base/exhaustion.h"
#include "cli/base/file.h"
#include "cli/base/spelling.h"
#include "cli/cmd/command.h"
#include "cli/output/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern const struct command command_run, command_symbolize, command_dump, command_verify, command_blocks,
    command_explain, command_top, command_leaks, command_why, command_diff, command_html, command_snapshot,
    command_trace, command_profile, command_replay, command_triage;

static const struct command *const commands[] = {
    &command_run,      &command_symbolize, &command_triage,  &command_dump,
    &command_verify,   &command_blocks,    &command_explain, &command_top,
    &command_leaks,    &command_why,       &command_diff,    &command_html,
    &command_snapshot, &command_trace,     &command_profile, &command_replay,
};

static void print_usage(FILE *out)
{
    fputs("Usage: heapward COMMAND [OPTION...] [ARGUMENT...]\n\n"
          "Finds heap errors in unmodified programs, and explains the heap of a core file or a process.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  heapward run -- make check\n"
          "  heapward dump core.1234\n\n"
          "See 'heapward help COMMAND' for a command's options, and heapward(1) for the manual.\n",
          out);
}

static const struct command *find_command(const char *name)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = {NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        names[i] = commands[i]->name;
    }
    const char *nearest = nearest_word(name, names);
    if (nearest)
        print_line(stderr, "heapward: '%s' is not a command; did you mean '%s'?", name, nearest);
    else
        print_line(stderr, "heapward: '%s' is not a command; see 'heapward --help'", name);
    return NULL;
}

static int dispatch(int argc, char **argv)
{
    if (argc == 0) {
        print_usage(stderr);
        return STATUS_ERROR;
    }
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "-V") == 0) {
        puts(PACKAGE_STRING);
        return STATUS_OK;
    }
    bool help = strcmp(argv[0], "help") == 0 || strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0;
    if (help && argc == 1) {
        print_usage(stdout);
        return STATUS_OK;
    }
    const struct command *command = find_command(argv[help ? 1 : 0]);
    if (!command)
        return STATUS_ERROR;
    return command_invoke(command, help ? (char *[]){argv[1], "--help", NULL} : argv);
}

/* GLib converts string arguments from the locale's character set, and in "C" refuses all but ASCII.
 * Numbers and messages stay as in "C": scripts read them. */
static void choose_character_set(void)
{
    const char *name = setlocale(LC_CTYPE, "");
    if (!name || strcmp(name, "C") == 0)
        setlocale(LC_CTYPE, "C.UTF-8");
}

/* A file of ours must not get the number of a closed standard stream, and with it what we print.  The
 * stand-ins fail as closed descriptors do, and a child does not inherit them. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_PATH | O_CLOEXEC);
}

static bool command_has_returned;

/* GLib exits by itself after --help.  So do libdw and libiberty, with status 1, when memory runs out. */
static void check_exit(int status, G_GNUC_UNUSED void *data)
{
    if (status != 0 && !command_has_returned)
        out_of_memory();
    if (!flush_checked(stdout))
        give_up(g_strconcat("cannot write to standard output: ", g_strerror(errno), NULL));
}

int main(int argc, char **argv)
{
    exhaustion_set_command(NULL, STATUS_ERROR);
    exhaustion_prepare();
    occupy_closed_streams();
    on_exit(check_exit, NULL);
    choose_character_set();
    int status = dispatch(argc - 1, argv + 1);
    command_has_returned = true;
    return status;
}
