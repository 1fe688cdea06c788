#include "cli/run/runner.h"

#include "cli/base/preload.h"
#include "cli/base/shell.h"
#include "cli/run/suppressions.h"

/* A later option overrides an earlier one: our defaults, the user's variable, and then our flags. */
static char *list_options(const struct run_settings *settings, const char *more)
{
    const char *own = g_getenv(OPTIONS_VARIABLE);
    GString *list = g_string_new("level=full");
    if (suppressions_forbid_guards(settings->suppressions))
        g_string_append(list, ":guard_effort=0");
    if (own && *own)
        g_string_append_printf(list, ":%s", own);
    if (settings->level)
        g_string_append_printf(list, ":level=%s", settings->level);
    if (settings->leaks)
        g_string_append(list, ":detect_leaks=1");
    if (settings->keep_going)
        g_string_append(list, ":halt_on_error=0");
    /* Which findings count is decided here, where the symbols are, so none may change a process's status. */
    g_string_append_printf(list, ":suppressions=:exitcode=0%s%s", *more ? ":" : "", more);
    return g_string_free(list, FALSE);
}

pid_t runner_start(const struct runner *runner, const struct mailbox *mailbox, const char *options,
                   struct child_setup setup, GError **error)
{
    g_autofree char *list = list_options(runner->settings, options);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), OPTIONS_VARIABLE, list, TRUE);
    preload_set_option(&environment, OPTIONS_VARIABLE, "journal", mailbox->folder);
    g_autofree char *library = mailbox_preloadable(mailbox, runner->library);
    if (!preload_prepend(&environment, library, error))
        return -1;
    setup.argv = runner->settings->argv;
    setup.environment = environment;
    return child_start(&setup, error);
}

char *runner_repeating_command(const struct runner *runner, const char *options)
{
    const struct run_settings *settings = runner->settings;
    const char *own = g_getenv(OPTIONS_VARIABLE);
    g_autofree char *all = g_strjoin(":", own && *own ? own : options, own && *own ? options : NULL, NULL);
    g_autofree char *quoted = shell_quote(all);
    g_autofree char *variable = *all ? g_strconcat(OPTIONS_VARIABLE "=", quoted, " ", NULL) : g_strdup("");
    g_autofree char *command = shell_join((const char *const *)settings->argv);
    return g_strdup_printf("%sheapward run%s%s%s%s%s%s -- %s", variable, options ? "" : " --deep",
                           settings->level ? " --level " : "", settings->level ? settings->level : "",
                           settings->leaks ? " --leaks" : "", settings->system_leaks ? " --system-leaks" : "",
                           settings->keep_going ? " --keep-going" : "", command);
}

void runner_notice(struct runner *runner, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(runner->notices, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

struct call_stack runner_resolve_stack(const struct runner *runner, const struct call_stack *stack)
{
    struct call_stack resolved = {0};
    for (size_t i = 0; i < stack->count; i++)
        symbols_resolve(runner->symbols, &stack->frames[i], &resolved);
    return resolved;
}

struct resolved_finding *runner_resolve(const struct runner *runner, const struct resolved_finding *finding)
{
    struct resolved_finding *copy = resolved_finding_new(&finding->facts, NULL, NULL);
    copy->process = finding->process;
    copy->process_number = finding->process_number;
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        *resolved_finding_stack(copy, role) =
            runner_resolve_stack(runner, resolved_finding_stack(finding, role));
    for (unsigned i = 0; i < finding->commands->len; i++)
        g_ptr_array_add(copy->commands, g_strdup(finding->commands->pdata[i]));
    return copy;
}
