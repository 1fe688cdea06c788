#include "libmcheck/report/suppressions.h"

#include "libmcheck/format/describe.h"
#include "libmcheck/format/suppression.h"
#include "libmcheck/rt/os/os.h"
#include "libmcheck/rt/unwind/stack.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { FRAMES_MATCHED = 64, SHORTEST_RULE = sizeof "*:*" - 1 };

static struct suppression_rule *rules;
static size_t rule_count;

static void add_rule(const struct suppression_rule *rule, void *context)
{
    (void)context;
    rules[rule_count++] = *rule;
}

/* Or a negated errno value. */
static long size_of_file(const char *path)
{
    int descriptor = os_open(path, O_RDONLY | O_NONBLOCK, 0);
    if (descriptor < 0)
        return descriptor;
    char first;
    long readable = os_read(descriptor, &first, sizeof first);
    long size = readable < 0 ? readable : KERNEL(lseek, descriptor, 0, SEEK_END);
    os_close(descriptor);
    return size;
}

static bool load(const char *path, struct text *error)
{
    long size = size_of_file(path);
    if (size > SUPPRESSIONS_MAX_SIZE) {
        text_add(error, " too large for a list of suppressions");
        return false;
    }
    char *text = NULL;
    if (size >= 0) {
        text = os_map_internal((size_t)size + 1);
        rules = os_map_internal(((size_t)size / SHORTEST_RULE + 1) * sizeof *rules);
        size = text && rules ? os_read_file(path, text, (size_t)size + 1) : -ENOMEM;
    }
    if (size < 0) {
        text_format(error, " cannot read this file of suppressions (errno %ld)", -size);
        return false;
    }
    return suppression_parse(text, (size_t)size, add_rule, NULL, error);
}

bool suppressions_start(const char *path, struct text *error)
{
    char buffer[512];
    struct text problem = TEXT_IN(buffer);
    if (!*path || load(path, &problem))
        return true;
    text_escaped(error, path, SIZE_MAX);
    text_format(error, ":%s", text_string(&problem));
    return false;
}

static bool matches_stack(const char *pattern, uint32_t stack)
{
    struct stack_frame frames[FRAMES_MATCHED];
    unsigned count = stack ? stack_frames(stack, frames, FRAMES_MATCHED) : 0;
    for (unsigned i = 0; i < count; i++)
        if (frames[i].module && (i == 0 || frames[i].module != frames[i - 1].module) &&
            suppression_matches_path(pattern, module_path(frames[i].module)))
            return true;
    return false;
}

bool suppressions_hide(const struct finding *finding)
{
    for (size_t i = 0; i < rule_count; i++) {
        const char *pattern = rules[i].pattern;
        if (suppression_has_kind(&rules[i], finding_kind_name(finding->kind)) &&
            (suppression_matches(pattern, "") ||
             matches_stack(pattern, finding_stack(finding, finding_main_stack(finding))) ||
             matches_stack(pattern, finding->block.allocated_at) ||
             matches_stack(pattern, finding->block.freed_at)))
            return true;
    }
    return false;
}
