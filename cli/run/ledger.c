#include "cli/run/ledger.h"

#include "cli/base/shell.h"
#include "libmcheck/format/journal.h"

#include <signal.h>
#include <string.h>

enum { MOST_NOTICES = 20 };

/* The unread part of a record. */
struct body {
    const char *next, *end;
};

/* NULL if the record is shorter than that. */
static const void *take(struct body *body, size_t size)
{
    if (size > (size_t)(body->end - body->next))
        return NULL;
    body->next += size;
    return body->next - size;
}

static bool take_value(struct body *body, void *value, size_t size)
{
    const void *bytes = take(body, size);
    return bytes && memcpy(value, bytes, size);
}

/* The last string of a record may have been cut short. */
static char *take_string(struct body *body)
{
    size_t length = strnlen(body->next, (size_t)(body->end - body->next));
    char *string = g_strndup(take(body, length), length);
    take(body, 1);
    return string;
}

static const char *take_interned(struct body *body)
{
    g_autofree char *string = take_string(body);
    return g_intern_string(string);
}

static const char *take_command(struct body *body)
{
    size_t size = (size_t)(body->end - body->next);
    g_autofree char *command = shell_join_packed(take(body, size), size);
    return g_intern_string(command);
}

static bool take_frame(struct body *body, struct frame *frame, enum stack_role *role)
{
    struct journal_frame record;
    if (!take_value(body, &record, sizeof record) || record.role >= STACK_ROLES)
        return false;
    const uint8_t *build_id = take(body, record.build_id_size);
    const char *path = take(body, record.path_size);
    if (!build_id || !path)
        return false;
    g_autofree char *module = g_strndup(path, record.path_size);
    *frame = frame_at(record.address, module, build_id, record.build_id_size, record.offset);
    *role = record.role;
    return true;
}

static struct call_stack take_stack(struct body *body)
{
    struct call_stack stack = {0};
    struct frame frame;
    for (enum stack_role role; take_frame(body, &frame, &role);)
        call_stack_append(&stack, &frame);
    return stack;
}

static void free_stack(void *stack)
{
    call_stack_clear(&((struct allocating_stack *)stack)->frames);
    g_free(stack);
}

struct ledger *ledger_new(bool keeps_system_leaks)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    struct process_table *processes = process_table_new();
    *ledger = (struct ledger){
        .keeps_system_leaks = keeps_system_leaks,
        .processes = processes,
        .census = census_new(processes),
        .endings = endings_new(processes),
        .crash_frames = g_array_new(FALSE, FALSE, sizeof(struct frame)),
        .findings = finding_list_new(),
        .stacks = g_ptr_array_new_with_free_func(free_stack),
        .notices = g_ptr_array_new(),
        .known_findings =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .known_stacks = g_hash_table_new(g_int64_hash, g_int64_equal),
    };
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    census_free(ledger->census);
    endings_free(ledger->endings);
    process_table_free(ledger->processes);
    g_hash_table_unref(ledger->known_findings);
    g_hash_table_unref(ledger->known_stacks);
    g_ptr_array_unref(ledger->findings);
    g_ptr_array_unref(ledger->stacks);
    g_ptr_array_unref(ledger->notices);
    g_array_unref(ledger->crash_frames);
    g_free(ledger);
}

/* An interpreter is the system's, but not when it runs the user's extension. */
static bool is_system_only(const struct program *program, const struct call_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].module && !frame_is_system(&stack->frames[i]))
            return false;
    return program && path_is_system(program->path);
}

/* What stays the same when a process sends a finding again. */
static GBytes *identity_of(uint64_t image, const struct finding *facts)
{
    struct {
        uint64_t image;
        struct finding facts;
    } identity = {image, *facts};
    identity.facts.count = 0;
    return g_bytes_new(&identity, sizeof identity);
}

static bool read_finding(struct ledger *ledger, uint32_t process, const struct journal_header *header,
                         struct body *body)
{
    struct finding facts;
    if (!take_value(body, &facts, sizeof facts))
        return false;
    g_autoptr(GBytes) identity = identity_of(header->image, &facts);
    struct resolved_finding *finding = g_hash_table_lookup(ledger->known_findings, identity);
    if (finding) {
        finding->facts.count = MAX(finding->facts.count, facts.count);
        return true;
    }

    finding = resolved_finding_new(&facts, NULL, NULL);
    finding->process = header->writer.own.id;
    finding->process_number = process;
    struct frame frame;
    for (enum stack_role role; take_frame(body, &frame, &role);)
        call_stack_append(resolved_finding_stack(finding, role), &frame);
    const struct program *program = census_program(ledger->census, header->image);
    if (facts.kind == FINDING_LEAK && !ledger->keeps_system_leaks &&
        is_system_only(program, &finding->block.allocated_at)) {
        ledger->system_leaks += facts.leaked_blocks;
        resolved_finding_free(finding);
        return true;
    }
    if (program)
        g_ptr_array_add(finding->commands, g_strdup(*program->command ? program->command : program->path));
    g_ptr_array_add(ledger->findings, finding);
    g_hash_table_insert(ledger->known_findings, g_steal_pointer(&identity), finding);
    return true;
}

static bool read_stack(struct ledger *ledger, const struct journal_header *header, struct body *body)
{
    uint64_t fingerprint;
    if (!take_value(body, &fingerprint, sizeof fingerprint))
        return false;
    if (g_hash_table_contains(ledger->known_stacks, &fingerprint))
        return true;
    struct allocating_stack *stack = g_new(struct allocating_stack, 1);
    stack->fingerprint = fingerprint;
    stack->frames = take_stack(body);
    stack->is_system = is_system_only(census_program(ledger->census, header->image), &stack->frames);
    g_ptr_array_add(ledger->stacks, stack);
    g_hash_table_add(ledger->known_stacks, &stack->fingerprint);
    return true;
}

/* 0 if there is none. */
static int take_signal(struct body *body)
{
    uint64_t signal;
    return take_value(body, &signal, sizeof signal) && signal < NSIG ? (int)signal : 0;
}

static bool read_crash(struct ledger *ledger, uint32_t process, const struct journal_header *header,
                       struct body *body)
{
    int signal = take_signal(body);
    if (signal == 0)
        return false;
    struct call_stack stack = take_stack(body);
    g_array_append_vals(ledger->crash_frames, stack.frames, (unsigned)stack.count);
    endings_crash(ledger->endings, process, census_program(ledger->census, header->image), signal, stack);
    return true;
}

static struct journal_pid other_pid(const struct journal_header *header)
{
    return (struct journal_pid){header->other, header->writer.own.namespace};
}

/* False if the census does not know the child. */
static bool note_childs_death(struct ledger *ledger, const struct journal_writer *parent, uint32_t id,
                              int signal)
{
    uint32_t child = process_table_child(ledger->processes, parent, id);
    const struct program *program = census_program_of_process(ledger->census, child);
    if (program)
        endings_death(ledger->endings, child, (struct journal_pid){id, parent->own.namespace}, program,
                      signal);
    return program != NULL;
}

static bool read_death(struct ledger *ledger, const struct journal_header *header, struct body *body)
{
    int signal = take_signal(body);
    if (signal == 0)
        return false;
    const char *command = take_interned(body);
    if (!note_childs_death(ledger, &header->writer, header->other, signal))
        endings_unknown_death(ledger->endings, other_pid(header), command, signal);
    return true;
}

void ledger_note_death(struct ledger *ledger, uint32_t id, int signal)
{
    /* Under --core the runner also sees threads die, which the census does not know. */
    note_childs_death(ledger, process_table_runner(ledger->processes), id, signal);
}

static void read_last_check(struct ledger *ledger, uint32_t process, const struct journal_header *header,
                            struct body *body)
{
    const char *obstacle = take_interned(body);
    endings_check(ledger->endings, process,
                  header->type == JOURNAL_LEAK_CHECK ? CHECK_OF_LEAKS : CHECK_OF_HEAP,
                  *obstacle ? obstacle : NULL);
}

static void read_program(struct ledger *ledger, uint32_t process, const struct journal_header *header,
                         struct body *body)
{
    struct program program = {.flags = header->flags};
    program.folder = header->type == JOURNAL_EXEC ? take_interned(body) : "";
    program.path = take_interned(body);
    program.command = take_command(body);
    if (header->type == JOURNAL_START) {
        census_start(ledger->census, header->image, process, &program);
        endings_start(ledger->endings, process, &program);
    } else if (header->flags & JOURNAL_SPAWNED) {
        uint32_t child = process_table_spawn(ledger->processes, &header->writer, header->other);
        if (child != 0)
            census_announce(ledger->census, child, &program);
    } else {
        census_announce(ledger->census, process, &program);
        endings_exec(ledger->endings, process);
    }
}

static void read_notice(struct ledger *ledger, struct body *body)
{
    g_autofree char *line = take_string(body);
    const char *notice = g_intern_string(g_strstrip(line));
    if (ledger->notices->len < MOST_NOTICES && !g_ptr_array_find(ledger->notices, notice, NULL))
        g_ptr_array_add(ledger->notices, (void *)notice);
}

static bool read_record(struct ledger *ledger, const struct journal_header *header, struct body *body)
{
    uint32_t process = process_table_writer(ledger->processes, header);
    uint64_t parent;
    switch (header->type) {
    case JOURNAL_START:
    case JOURNAL_EXEC:
        read_program(ledger, process, header, body);
        return true;
    case JOURNAL_FORK:
        if (!take_value(body, &parent, sizeof parent))
            return false;
        census_fork(ledger->census, header->image, process, parent);
        endings_fork(ledger->endings, process, census_program(ledger->census, parent));
        return true;
    case JOURNAL_EXEC_FAILED:
        census_exec_failed(ledger->census, process);
        endings_exec_failed(ledger->endings, process);
        return true;
    case JOURNAL_FINDING:
        return read_finding(ledger, process, header, body);
    case JOURNAL_STACK:
        return read_stack(ledger, header, body);
    case JOURNAL_CRASH:
        return read_crash(ledger, process, header, body);
    case JOURNAL_INJECTION:
        ledger->injected_in = header->writer.own.id;
        endings_injection(ledger->endings, process);
        return true;
    case JOURNAL_HALT:
        endings_halt(ledger->endings, process);
        return true;
    case JOURNAL_DEATH:
        return read_death(ledger, header, body);
    case JOURNAL_KILL:
        endings_kill(ledger->endings, other_pid(header));
        return true;
    case JOURNAL_HEAP_CHECK:
    case JOURNAL_LEAK_CHECK:
        read_last_check(ledger, process, header, body);
        return true;
    case JOURNAL_NOTICE:
        read_notice(ledger, body);
        return true;
    default:
        return false;
    }
}

size_t ledger_feed(struct ledger *ledger, const void *bytes, size_t size)
{
    size_t done = 0;
    struct journal_header header;
    while (size - done >= sizeof header) {
        const char *record = (const char *)bytes + done;
        memcpy(&header, record, sizeof header);
        if (header.magic != JOURNAL_MAGIC || header.size < sizeof header ||
            header.size > JOURNAL_RECORD_MAX) {
            ledger->damaged = true;
            done++;
            continue;
        }
        if (header.size > size - done)
            break;
        ledger->damaged |=
            !read_record(ledger, &header, &(struct body){record + sizeof header, record + header.size});
        done += header.size;
    }
    return done;
}
