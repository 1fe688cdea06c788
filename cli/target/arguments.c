#include "cli/target/arguments.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    MOST_ARGUMENTS = 4096,
    LONGEST_COMMAND = 128 << 10,
    STACK_SEARCHED = 4 << 20, /* from its top, which holds the arguments and the environment */
};

/* The kernel leaves a count, that many pointers to strings above them, and a null pointer. */
static char **arguments_at(const struct target *target, uint64_t at, uint64_t top)
{
    uint64_t count, pointer;
    if (!target_word(target, at, &count) || count == 0 || count > MOST_ARGUMENTS ||
        !target_word(target, at + (count + 1) * WORD, &pointer) || pointer != 0)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    size_t room = LONGEST_COMMAND;
    for (uint64_t i = 1; i <= count; i++) {
        if (!target_word(target, at + i * WORD, &pointer) || pointer <= at || pointer >= top)
            return NULL;
        const char *word = target_string(target, pointer, room);
        if (!word || strlen(word) >= room)
            return NULL;
        room -= strlen(word) + 1;
        g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

/* The notes have the words in their first order, which getopt may have changed since. */
static bool agrees_with_notes(const struct target *target, char **words)
{
    g_autofree char *joined = g_strjoinv(" ", words);
    return g_str_has_prefix(joined, target->command);
}

char **target_arguments(const struct target *target)
{
    const struct segment *stack = NULL;
    for (size_t i = 0; i < target->thread_count; i++)
        if (target->threads[i].id == target->pid)
            stack = target_segment_at(target, target->threads[i].stack_pointer);
    if (!stack || !*target->command)
        return NULL;
    for (uint64_t depth = WORD; depth <= MIN(stack->end - stack->start, STACK_SEARCHED); depth += WORD) {
        g_auto(GStrv) words = arguments_at(target, stack->end - depth, stack->end);
        if (words && agrees_with_notes(target, words))
            return g_steal_pointer(&words);
    }
    return NULL;
}
