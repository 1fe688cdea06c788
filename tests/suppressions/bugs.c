/* Has the bugs that its arguments name.  The sample baselines beside it depend on its functions' names, on
 * their calls, and on the text of the lines that make them. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
// NOLINTBEGIN(clang-analyzer-unix.Malloc)
static void *volatile sink;
static char **arguments;

static int wants(const char *bug)
{
    for (char **word = arguments; *word; word++)
        if (strcmp(*word, bug) == 0)
            return 1;
    return 0;
}

void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

char *xstrdup(const char *text)
{
    return strcpy(xmalloc(strlen(text) + 1), text);
}

void old_code(void)
{
    sink = xstrdup("old");
    sink = NULL;
}

void new_code(void)
{
    sink = xstrdup("newer");
    sink = NULL;
}

void several(void)
{
    /* an edit */
    if (wants("first"))
        sink = malloc(11);
    if (wants("second"))
        sink = malloc(12);
    if (wants("zeroed"))
        sink = calloc(1, 13);
    if (wants("copy"))
        sink = strdup("thirteen long");
    sink = NULL;
}

void *make_name(void)
{
    return malloc(7);
}

void **make_holder(void *held)
{
    void **holder = malloc(32);
    *holder = held;
    return holder;
}

void vendor_cache(void *held)
{
    sink = make_holder(held);
    sink = NULL;
}

void *descend(int more)
{
    return more ? descend(more - 1) : malloc(9);
}

void vendor_deep(void)
{
    sink = descend(25);
    sink = NULL;
}

void release(void *block)
{
    free(block);
}

void release_twice(void)
{
    void *block = malloc(24);
    for (volatile int i = 0; i < 2; i++)
        release(block);
}

void clean_up(void)
{
    release_twice();
}

void close_all(void)
{
    clean_up();
}

void vendor_close(void)
{
    close_all();
}

void read_freed(void)
{
    char *volatile block = malloc(8);
    free(block);
    sink = (void *)(long)*block;
}

/* Calls malloc from code that lies in no module. */
void generate_code(void)
{
#ifdef __x86_64__
    static const unsigned char code[] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
#else
    static const unsigned code[] = {0xa9bf7bfd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    ((void (*)(size_t, void *))page)(24, malloc);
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
    if (wants("old"))
        old_code();
    if (wants("new"))
        new_code();
    several();
    if (wants("held"))
        vendor_cache(make_holder(make_name()));
    if (wants("own-holder"))
        sink = make_holder(make_name());
    if (wants("deep"))
        vendor_deep();
    if (wants("vendor-twice"))
        vendor_close();
    if (wants("twice"))
        close_all();
    if (wants("read-freed"))
        read_freed();
    if (wants("generated"))
        generate_code();
    sink = NULL;
    scrub_stack();
    return wants("fail");
}
// NOLINTEND(clang-analyzer-unix.Malloc)
