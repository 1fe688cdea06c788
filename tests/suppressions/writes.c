/* Has the bugs that its arguments name, each of which shows in more than one way.  The sample baseline beside
 * it depends on its functions' names and on the order of their lines. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
// NOLINTBEGIN(clang-analyzer-unix.Malloc)
static void *volatile sink;
static char **arguments;
static volatile int past_the_end = 32;

static int wants(const char *bug)
{
    for (char **word = arguments; *word; word++)
        if (strcmp(*word, bug) == 0)
            return 1;
    return 0;
}

void old_writer(char *block)
{
    block[past_the_end] = 1;
}

void new_writer(char *block)
{
    block[past_the_end] = 2;
}

void reader(const char *block)
{
    sink = (void *)(long)block[past_the_end];
}

void use_block(void)
{
    char *block = malloc(32);
    if (wants("old"))
        old_writer(block);
    if (wants("new"))
        new_writer(block);
    if (wants("read"))
        reader(block);
    if (wants("show"))
        snprintf(NULL, 0, "%.33s", (char *)memset(block, 'a', 32));
    free(block);
}

void write_freed(void)
{
    char *volatile block = malloc(48);
    free(block);
    block[3] = 1;
}

void print_too_much(void)
{
    char *block = malloc(8);
    sprintf(block, "%d", past_the_end * 10000000);
    free(block);
}

void *make_owner(void)
{
    return calloc(1, 200);
}

/* One owner is lost with parts that point back to it, and another is held by a lost block. */
void lose_owners(void)
{
    void **owners[2], **parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = calloc(1, 24);
    for (int i = 0; i < 2; i++)
        owners[i] = make_owner();
    for (int i = 0; i < 3; i++) {
        owners[0][i] = parts[i];
        *parts[i] = owners[0];
    }
    sink = owners[1];
}

void lose_holder(void)
{
    void **holder = malloc(16);
    *holder = sink;
}

__attribute__((noinline)) void scrub_stack(void)
{
    volatile char stack[16384];
    for (size_t i = 0; i < sizeof stack; i++)
        stack[i] = 0;
}

int main(int count, char **words)
{
    arguments = words;
    use_block();
    if (wants("freed"))
        write_freed();
    if (wants("print"))
        print_too_much();
    if (wants("cycle")) {
        lose_owners();
        lose_holder();
    }
    sink = NULL;
    scrub_stack();
    return wants("fail");
}
// NOLINTEND(clang-analyzer-unix.Malloc)
