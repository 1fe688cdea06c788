#include "cli/run/endings.h"

#include "cli/base/child.h"
#include "libmcheck/format/journal.h"

#include <signal.h>

/* One process, with the last program that it ran. */
struct life {
    const char *program;
    struct crash death;                 /* its signal is 0 if none is known to have ended the process */
    const char *obstacles[LAST_CHECKS]; /* why each check was skipped, where the process said so */
    bool owes_leak_check;
    bool is_in_exec;
    bool was_injected;
    bool was_halted; /* by the library, at a finding */
    bool was_killed; /* by another process of the run, with SIGKILL */
    bool was_reaped;
};

struct endings {
    GPtrArray *lives;      /* struct life, in the order in which they were first heard of */
    GHashTable *by_number; /* in the table */
    const struct process_table *table;
    GArray *kill_targets; /* struct journal_pid: those that were sent SIGKILL */
    bool killed_group;    /* whose members are unknown */
    bool leaks_were_due, leaks_were_checked;
};

static void free_life(void *life)
{
    call_stack_clear(&((struct life *)life)->death.stack);
    g_free(life);
}

struct endings *endings_new(const struct process_table *table)
{
    struct endings *endings = g_new0(struct endings, 1);
    endings->lives = g_ptr_array_new_with_free_func(free_life);
    endings->by_number = g_hash_table_new(NULL, NULL);
    endings->kill_targets = g_array_new(FALSE, FALSE, sizeof(struct journal_pid));
    endings->table = table;
    return endings;
}

void endings_free(struct endings *endings)
{
    g_ptr_array_unref(endings->lives);
    g_hash_table_unref(endings->by_number);
    g_array_unref(endings->kill_targets);
    g_free(endings);
}

static struct life *find_life(const struct endings *endings, uint32_t process)
{
    return g_hash_table_lookup(endings->by_number, GUINT_TO_POINTER(process));
}

static struct life *add_life(struct endings *endings, uint32_t process)
{
    struct life *life = g_new(struct life, 1);
    const char *unknown = g_intern_static_string("an unknown program");
    uint32_t id = process != 0 ? process_table_own_id(endings->table, process) : 0;
    *life = (struct life){.program = unknown, .death = {.process = id, .command = unknown, .count = 1}};
    g_ptr_array_add(endings->lives, life);
    if (process != 0)
        g_hash_table_insert(endings->by_number, GUINT_TO_POINTER(process), life);
    return life;
}

static struct life *life_of(struct endings *endings, uint32_t process)
{
    return find_life(endings, process) ?: add_life(endings, process);
}

static void name_life(struct life *life, const struct program *program)
{
    if (!program)
        return;
    life->program = program->path;
    life->death.command = *program->command ? program->command : program->path;
}

static void begin_program(struct endings *endings, struct life *life, const struct program *program)
{
    name_life(life, program);
    life->is_in_exec = false;
    life->owes_leak_check = program && program->flags & JOURNAL_WANTS_LEAKS;
    endings->leaks_were_due |= life->owes_leak_check;
}

void endings_start(struct endings *endings, uint32_t process, const struct program *program)
{
    struct life *life = find_life(endings, process);
    begin_program(endings, life && !life->death.signal ? life : add_life(endings, process), program);
}

void endings_fork(struct endings *endings, uint32_t process, const struct program *program)
{
    begin_program(endings, add_life(endings, process), program);
}

void endings_exec(struct endings *endings, uint32_t process)
{
    struct life *life = find_life(endings, process);
    if (life && life->was_reaped)
        add_life(endings, process); /* the ID is in use again, and /proc could not tell */
    else if (life)
        life->is_in_exec = true;
}

void endings_exec_failed(struct endings *endings, uint32_t process)
{
    life_of(endings, process)->is_in_exec = false;
}

void endings_injection(struct endings *endings, uint32_t process)
{
    life_of(endings, process)->was_injected = true;
}

void endings_halt(struct endings *endings, uint32_t process)
{
    life_of(endings, process)->was_halted = true;
}

void endings_kill(struct endings *endings, struct journal_pid target)
{
    if (target.id == 0)
        endings->killed_group = true;
    else
        g_array_append_val(endings->kill_targets, target);
}

void endings_check(struct endings *endings, uint32_t process, enum last_check check, const char *obstacle)
{
    struct life *life = life_of(endings, process);
    life->obstacles[check] = obstacle;
    if (check == CHECK_OF_LEAKS) {
        life->owes_leak_check = false;
        endings->leaks_were_checked |= !obstacle;
    }
}

void endings_crash(struct endings *endings, uint32_t process, const struct program *program, int signal,
                   struct call_stack stack)
{
    struct life *life = life_of(endings, process);
    if (life->was_reaped && life->death.stack.count > 0)
        life = add_life(endings, process);
    /* Of threads that crash together, the first speaks for the process. */
    if (life->death.stack.count > 0) {
        call_stack_clear(&stack);
        return;
    }
    name_life(life, program);
    life->death.signal = signal;
    life->death.stack = stack;
}

static bool was_meant(struct endings *endings, struct journal_pid pid, int signal)
{
    if (signal != SIGKILL)
        return false;
    for (unsigned i = endings->kill_targets->len; i-- > 0;) {
        if (pids_agree(g_array_index(endings->kill_targets, struct journal_pid, i), pid)) {
            g_array_remove_index_fast(endings->kill_targets, i);
            return true;
        }
    }
    return endings->killed_group;
}

void endings_death(struct endings *endings, uint32_t process, struct journal_pid pid,
                   const struct program *program, int signal)
{
    struct life *life = life_of(endings, process);
    if (life->was_reaped)
        return;
    life->was_reaped = true;
    if (life->death.signal != 0)
        return;
    name_life(life, program);
    life->death.signal = signal;
    life->was_killed = was_meant(endings, pid, signal);
}

void endings_unknown_death(struct endings *endings, struct journal_pid pid, const char *command, int signal)
{
    struct life *life = add_life(endings, 0);
    if (*command)
        life->program = life->death.command = command;
    life->was_reaped = true;
    life->death.signal = signal;
    life->was_killed = was_meant(endings, pid, signal);
}

bool endings_is_halting(const struct endings *endings, uint32_t id)
{
    const struct life *life =
        find_life(endings, process_table_child(endings->table, process_table_runner(endings->table), id));
    return life && life->was_halted;
}

bool signal_is_crash(int signal)
{
    static const int crashes[] = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,  SIGKILL,
                                  SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++)
        if (signal == crashes[i])
            return true;
    return false;
}

/* Of a fault that the heap explains, which is a finding instead. */
static bool died_of_finding(const struct life *life)
{
    return life->was_halted && (life->death.signal == SIGSEGV || life->death.signal == SIGBUS);
}

static bool has_crashed(const struct life *life)
{
    return signal_is_crash(life->death.signal) && !life->was_killed && !died_of_finding(life) &&
           !(life->was_halted && life->death.signal == SIGABRT);
}

/* Finds the entry that `key` names in a list of merged entries, and takes over the key.  If there is none it
 * returns NULL, and the caller appends one. */
static void *find_entry(GArray *list, GHashTable *positions, char *key)
{
    void *position;
    if (!g_hash_table_lookup_extended(positions, key, NULL, &position)) {
        g_hash_table_insert(positions, key, GUINT_TO_POINTER(list->len));
        return NULL;
    }
    g_free(key);
    return list->data + GPOINTER_TO_SIZE(position) * g_array_get_element_size(list);
}

static char *key_of_crash(const struct life *life)
{
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%d %s", life->death.signal, life->program);
    for (size_t i = 0; i < life->death.stack.count; i++) {
        const struct frame *frame = &life->death.stack.frames[i];
        g_string_append_printf(key, " %s", frame->module ? frame_site(frame) : "?");
    }
    return g_string_free(key, FALSE);
}

static void clear_crash(void *crash)
{
    call_stack_clear(&((struct crash *)crash)->stack);
}

static bool died_of_one_of(const struct life *life, const GPtrArray *findings)
{
    const struct call_stack *death = &life->death.stack;
    for (unsigned i = 0; died_of_finding(life) && death->count > 0 && i < findings->len; i++) {
        const struct call_stack *stack = &((const struct resolved_finding *)findings->pdata[i])->stack;
        if (stack->count > 0 && stack->frames[0].module == death->frames[0].module &&
            stack->frames[0].offset == death->frames[0].offset)
            return true;
    }
    return false;
}

/* The deaths of `findings`, or if that is NULL the crashes that are no finding. */
static GArray *list_deaths(const struct endings *endings, const GPtrArray *findings)
{
    /* A death with no ID is taken for one of these, which no parent is known to have seen. */
    unsigned unreaped[NSIG] = {0};
    for (unsigned i = 0; i < endings->lives->len; i++) {
        const struct life *life = endings->lives->pdata[i];
        unreaped[life->death.signal] += !life->was_reaped;
    }

    GArray *crashes = g_array_new(FALSE, FALSE, sizeof(struct crash));
    g_array_set_clear_func(crashes, clear_crash);
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < endings->lives->len; i++) {
        const struct life *life = endings->lives->pdata[i];
        if (findings ? !died_of_one_of(life, findings) : !has_crashed(life))
            continue;
        if (life->death.process == 0 && unreaped[life->death.signal] > 0) {
            unreaped[life->death.signal]--;
            continue;
        }
        struct crash *known = find_entry(crashes, positions, key_of_crash(life));
        if (known) {
            known->count++;
        } else {
            struct crash crash = life->death;
            crash.stack = call_stack_copy(&crash.stack);
            g_array_append_val(crashes, crash);
        }
    }
    return crashes;
}

GArray *endings_crashes(const struct endings *endings)
{
    return list_deaths(endings, NULL);
}

GArray *endings_crashes_from(const struct endings *endings, const GPtrArray *findings)
{
    return list_deaths(endings, findings);
}

struct resolved_finding *crash_to_finding(const struct crash *crash)
{
    struct resolved_finding *finding =
        resolved_finding_new(&(struct finding){.count = crash->count}, NULL, NULL);
    finding->reaction = REACTION_SIGNAL;
    finding->signal = crash->signal;
    finding->process = crash->process;
    finding->stack = call_stack_copy(&crash->stack);
    g_ptr_array_add(finding->commands, g_strdup(crash->command));
    return finding;
}

/* NULL if the check ran, or was not due. */
static const char *reason_for_skipping(const struct life *life, enum last_check check)
{
    if (life->obstacles[check] || check != CHECK_OF_LEAKS || !life->owes_leak_check || life->is_in_exec)
        return life->obstacles[check];
    if (life->was_halted && !died_of_finding(life))
        return g_intern_static_string("it was stopped at a finding (--keep-going lets it finish)");
    if (life->death.signal == 0)
        return g_intern_static_string("it is still running, or ended without calling exit or _exit");
    g_autofree char *reason = g_strconcat("it died of ", signal_name(life->death.signal), NULL);
    return g_intern_string(reason);
}

GArray *endings_skipped_checks(const struct endings *endings)
{
    GArray *skipped = g_array_new(FALSE, FALSE, sizeof(struct skipped_check));
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < endings->lives->len; i++) {
        const struct life *life = endings->lives->pdata[i];
        for (enum last_check check = 0; check < LAST_CHECKS; check++) {
            struct skipped_check entry = {check, life->program, life->death.command,
                                          reason_for_skipping(life, check), 1};
            if (!entry.reason)
                continue;
            struct skipped_check *known = find_entry(
                skipped, positions, g_strdup_printf("%d %s %s", check, entry.reason, entry.program));
            if (known)
                known->count++;
            else
                g_array_append_val(skipped, entry);
        }
    }
    return skipped;
}

const struct crash *endings_crash_after_injection(const struct endings *endings)
{
    for (unsigned i = 0; i < endings->lives->len; i++) {
        const struct life *life = endings->lives->pdata[i];
        /* SIGKILL is how a run that hangs is ended. */
        if (life->was_injected && has_crashed(life) && life->death.signal != SIGKILL)
            return &life->death;
    }
    return NULL;
}

bool endings_lack_any_leak_check(const struct endings *endings)
{
    return endings->leaks_were_due && !endings->leaks_were_checked;
}
