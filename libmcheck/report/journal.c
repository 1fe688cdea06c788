#include "libmcheck/report/journal.h"

#include "libmcheck/format/describe.h"
#include "libmcheck/options/options.h"
#include "libmcheck/report/journal_file.h"
#include "libmcheck/report/journal_writer.h"
#include "libmcheck/rt/os/clock.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/os/os_shared_file.h"
#include "libmcheck/rt/random.h"
#include "libmcheck/rt/text/compare.h"
#include "libmcheck/rt/unwind/bad_jump.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum { COMMAND_MAX = 2048, CRASH_FRAMES = 32 };

/* A record in the making.  It is too large for a thread's stack. */
struct draft {
    struct stack_frame frames[STACK_MAX_DEPTH];
    uint64_t modules; /* a bit for each that it names, by number modulo 64 */
    struct journal_header header;
    char body[JOURNAL_RECORD_MAX - sizeof(struct journal_header)];
};

/* Used unless another thread has it, so that a process with no memory left can still report. */
static struct draft spare_draft;
static bool spare_is_taken;

static bool has_started;
static uint64_t image;
static struct journal_writer writer;
static uint64_t modules_rung_for; /* those that the runner has been asked to open, as in a draft */

bool journal_is_open(void)
{
    /* Other libraries' constructors run before ours, and may have something to report already. */
    if (unlikely(!__atomic_load_n(&has_started, __ATOMIC_RELAXED)) && options)
        journal_start(options->journal, true);
    return journal_file_folder()[0] != '\0';
}

static struct draft *begin(enum journal_type type, unsigned flags)
{
    if (!journal_is_open())
        return NULL;
    /* Acquire: pairs with the release in finish. */
    struct draft *draft = !__atomic_exchange_n(&spare_is_taken, true, __ATOMIC_ACQUIRE)
                              ? &spare_draft
                              : os_map(align_up(sizeof *draft, os_page_size()));
    if (!draft)
        return NULL;
    /* The child of vfork or clone finds its parent here, and must leave it so. */
    bool is_new = type == JOURNAL_START || type == JOURNAL_FORK;
    struct journal_writer self = is_new || writer.own.id != os_process_id()
                                     ? journal_writer_identify(&writer, draft->body, sizeof draft->body)
                                     : writer;
    if (is_new)
        writer = self;
    draft->modules = 0;
    draft->header = (struct journal_header){
        .magic = JOURNAL_MAGIC,
        .size = sizeof draft->header,
        .image = image,
        .writer = self,
        .type = (uint16_t)type,
        .flags = (uint16_t)flags,
    };
    return draft;
}

static bool finish(struct draft *draft)
{
    bool sent = journal_file_append(&draft->header);
    uint64_t modules = draft->header.type == JOURNAL_STACK ? 0 : draft->modules;
    if (draft == &spare_draft) {
        /* A stale copy of a block's address here would hide that block from a scan for leaks. */
        memset(draft->body, 0, draft->header.size - sizeof draft->header);
        __atomic_store_n(&spare_is_taken, false, __ATOMIC_RELEASE);
    } else {
        os_unmap(draft, align_up(sizeof *draft, os_page_size()));
    }
    /* Relaxed: a race costs at most one more ring. */
    if (sent && modules & ~__atomic_fetch_or(&modules_rung_for, modules, __ATOMIC_RELAXED))
        journal_file_ring();
    return sent;
}

static char *end_of(struct draft *draft)
{
    return draft->body + (draft->header.size - sizeof draft->header);
}

static size_t room_in(const struct draft *draft)
{
    return JOURNAL_RECORD_MAX - draft->header.size;
}

static void add_bytes(struct draft *draft, const void *bytes, size_t size)
{
    size = min_size(size, room_in(draft));
    memcpy(end_of(draft), bytes, size);
    draft->header.size += (uint32_t)size;
}

static void add_string(struct draft *draft, const char *string, size_t limit)
{
    add_bytes(draft, string, min_size(strlen(string), limit));
    add_bytes(draft, "", 1);
}

/* Extends the record over `length` bytes that were written at its end.  False if there are none. */
static bool add_result(struct draft *draft, long length)
{
    draft->header.size += length > 0 ? (uint32_t)length : 0;
    return length > 0;
}

static bool add_link(struct draft *draft, const char *link)
{
    return add_result(draft, (long)os_read_link(link, end_of(draft), PATH_MAX));
}

static void add_frames(struct draft *draft, enum stack_role role, unsigned count)
{
    for (const struct stack_frame *frame = draft->frames; frame < draft->frames + count; frame++) {
        const struct loaded_module *module = frame->module;
        struct journal_frame record = {.address = frame->address - 1, .role = (uint16_t)role};
        if (module) {
            record.offset = record.address - module->bias;
            record.path_size = module->path_length;
            record.build_id_size = module->build_id_length;
        }
        if (sizeof record + record.build_id_size + record.path_size > room_in(draft))
            return;
        add_bytes(draft, &record, sizeof record);
        if (module) {
            add_bytes(draft, module->build_id, record.build_id_size);
            add_bytes(draft, module_path(module), record.path_size);
            draft->modules |= (uint64_t)1 << module->number % 64;
        }
    }
}

static void add_stack(struct draft *draft, enum stack_role role, uint32_t stack)
{
    if (stack != 0)
        add_frames(draft, role, stack_frames(stack, draft->frames, STACK_MAX_DEPTH));
}

void journal_start(const char *folder, bool allocator_is_ours)
{
    /* Relaxed: it only picks the one caller that goes on. */
    if (__atomic_exchange_n(&has_started, true, __ATOMIC_RELAXED) || !*folder)
        return;
    journal_file_start(folder);
    image = os_random();
    struct draft *draft = begin(JOURNAL_START, !allocator_is_ours      ? JOURNAL_OWN_ALLOCATOR
                                               : options->detect_leaks ? JOURNAL_WANTS_LEAKS
                                                                       : 0);
    if (!draft)
        return;
    /* Where /proc is not mounted, the name given to exec has to do. */
    const char *name = (const char *)os_auxiliary(AT_EXECFN);
    add_string(draft, add_link(draft, "/proc/self/exe") || !name ? "" : name, PATH_MAX);
    add_result(draft, os_read_file("/proc/self/cmdline", end_of(draft), COMMAND_MAX));
    finish(draft);
}

void journal_after_fork(void)
{
    if (!journal_is_open())
        return;
    uint64_t parent = image;
    /* Not os_random, whose system call a sandbox may forbid. */
    image = random_next(&(uint64_t){parent + clock_nanoseconds()}) ^ os_process_id();
    spare_is_taken = false;
    struct draft *draft = begin(JOURNAL_FORK, 0);
    add_bytes(draft, &parent, sizeof parent);
    finish(draft);
}

bool journal_finding(const struct finding *finding)
{
    struct draft *draft = begin(JOURNAL_FINDING, 0);
    if (!draft)
        return false;
    add_bytes(draft, finding, sizeof *finding);
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        add_stack(draft, role, finding_stack(finding, role));
    return finish(draft);
}

static bool send_string(enum journal_type type, const char *string)
{
    struct draft *draft = begin(type, 0);
    if (!draft)
        return false;
    add_string(draft, string, COMMAND_MAX);
    return finish(draft);
}

bool journal_notice(const char *line)
{
    return send_string(JOURNAL_NOTICE, line);
}

bool journal_last_check(enum journal_type check, const char *obstacle)
{
    return send_string(check, obstacle ? obstacle : "");
}

void journal_stack(uint32_t stack)
{
    struct draft *draft = begin(JOURNAL_STACK, 0);
    if (!draft)
        return;
    add_bytes(draft, &(uint64_t){stack_fingerprint(stack)}, sizeof(uint64_t));
    add_stack(draft, STACK_FOUND, stack);
    finish(draft);
}

static unsigned collect_crash(const siginfo_t *signal, const ucontext_t *context, struct stack_frame *frames)
{
    struct caller caller;
    unsigned count = stack_collect_signal(context, frames, CRASH_FRAMES);
    return count == 1 && bad_jump_caller(signal, context, &caller)
               ? 1 + stack_collect(caller, frames + 1, CRASH_FRAMES - 1)
               : count;
}

void journal_crash(const siginfo_t *signal, const ucontext_t *context)
{
    struct draft *draft = begin(JOURNAL_CRASH, 0);
    if (!draft)
        return;
    add_bytes(draft, &(uint64_t){(uint64_t)signal->si_signo}, sizeof(uint64_t));
    add_frames(draft, STACK_FOUND, collect_crash(signal, context, draft->frames));
    finish(draft);
}

void journal_abort(struct caller caller)
{
    struct draft *draft = begin(JOURNAL_CRASH, 0);
    if (!draft)
        return;
    add_bytes(draft, &(uint64_t){SIGABRT}, sizeof(uint64_t));
    add_frames(draft, STACK_FOUND, stack_collect(caller, draft->frames, CRASH_FRAMES));
    finish(draft);
}

void journal_death(uint32_t child, int signal, const char *command)
{
    struct draft *draft = begin(JOURNAL_DEATH, 0);
    if (!draft)
        return;
    draft->header.other = child;
    add_bytes(draft, &(uint64_t){(uint64_t)signal}, sizeof(uint64_t));
    add_string(draft, command ? command : "", COMMAND_MAX);
    finish(draft);
}

void journal_kill(uint32_t target)
{
    struct draft *draft = begin(JOURNAL_KILL, 0);
    if (!draft)
        return;
    draft->header.other = target;
    finish(draft);
}

static void send_empty(enum journal_type type)
{
    struct draft *draft = begin(type, 0);
    if (draft)
        finish(draft);
}

void journal_injection(void)
{
    send_empty(JOURNAL_INJECTION);
}

void journal_halt(void)
{
    send_empty(JOURNAL_HALT);
}

void journal_exec_failed(void)
{
    send_empty(JOURNAL_EXEC_FAILED);
}

static bool variable_mentions(char *const *environment, const char *assignment, const char *wanted)
{
    for (; environment && *environment; environment++)
        if (string_after_prefix(*environment, assignment) && string_contains(*environment, wanted))
            return true;
    return false;
}

/* The flags for what a program needs in order to be checked, and would not find in this environment. */
static unsigned missing_from(char *const *environment)
{
    return (variable_mentions(environment, "LD_PRELOAD=", "libmcheck") ? 0 : JOURNAL_NO_PRELOAD) |
           (variable_mentions(environment, "MCHECK_OPTIONS=", journal_file_folder()) ? 0 : JOURNAL_NO_OPTION);
}

bool journal_passes_through(char *const *environment)
{
    return missing_from(environment) == 0;
}

static void add_folder(struct draft *draft, int descriptor)
{
    if (descriptor == AT_FDCWD) {
        add_result(draft, (long)os_working_folder(end_of(draft), PATH_MAX));
    } else {
        char buffer[sizeof "/proc/self/fd/-2147483648"];
        struct text link = TEXT_IN(buffer);
        text_format(&link, "/proc/self/fd/%d", descriptor);
        add_link(draft, text_string(&link));
    }
    add_bytes(draft, "", 1);
}

void journal_exec(const struct launch *launch)
{
    struct draft *draft = begin(JOURNAL_EXEC, launch->flags);
    if (!draft)
        return;
    draft->header.flags |= (uint16_t)missing_from(launch->environment);
    draft->header.other = launch->process;
    add_folder(draft, launch->folder);
    add_string(draft, launch->path ? launch->path : "", PATH_MAX);
    size_t limit = draft->header.size + COMMAND_MAX;
    for (char *const *word = launch->words; word && *word && draft->header.size < limit; word++)
        add_string(draft, *word, limit - draft->header.size);
    finish(draft);
}
