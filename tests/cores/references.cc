// Holds and loses blocks in every way that the analyses know, prints their addresses as JSON, and aborts.
// usage: references SESSIONS [lose|forget]
// NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <semaphore.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace app
{
struct Session {
    Session *next = nullptr;
    char *name = nullptr;
    virtual ~Session() = default;
};
struct Cell {
    virtual ~Cell() = default;
};
} // namespace app

struct script;
template <class> struct Tag {
    virtual ~Tag() = default;
};

struct Link {
    Link *first, *second;
    char padding[184];
};

struct Operations {
    int kind;
} file_operations = {1};

app::Session *sessions;
app::Cell *cells;
Tag<script> *tag;
std::vector<long> *numbers;
Link *diamond, *dangling;
std::map<int, int> ordered;
char *interior;
void *file;
thread_local void *in_thread_local;
static sem_t parked;

static void tell(const char *name, const void *block)
{
    printf("\"%s\": \"%p\", ", name, block);
}

extern "C" void *xmalloc(size_t size)
{
    return memset(malloc(size), 0, size);
}

extern "C" Link *make_link(Link *first, Link *second)
{
    Link *link = static_cast<Link *>(xmalloc(sizeof *link));
    link->first = first;
    link->second = second;
    return link;
}

extern "C" void open_session()
{
    auto *session = new app::Session;
    session->name = strdup("a session's name");
    session->next = sessions;
    sessions = session;
}

extern "C" void fill_numbers()
{
    numbers = new std::vector<long>;
    numbers->reserve(1000);
}

static void hold_in_globals()
{
    Link *bottom = make_link(nullptr, nullptr);
    diamond = make_link(make_link(make_link(bottom, nullptr), nullptr), make_link(nullptr, bottom));
    tell("diamond", diamond);
    tell("bottom", bottom);
    interior = static_cast<char *>(xmalloc(1000)) + 500;
    tell("interior", interior - 500);
    cells = new app::Cell[5];
    tag = new Tag<script>;
    file = xmalloc(64);
    static_cast<Operations **>(file)[1] = &file_operations;
    fill_numbers();
    for (int key = 0; key < 50; key++)
        ordered[key] = key;
}

static void hold_elsewhere()
{
    tell("thread_local", in_thread_local = xmalloc(72));
    void *mapping = mmap(nullptr, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    tell("mapping", static_cast<void **>(mapping)[40000] = xmalloc(88));
}

extern "C" void hold_in_frame()
{
    void *volatile local = xmalloc(104);
    tell("frame", local);
    for (sem_post(&parked);;)
        pause();
}

extern "C" void lose_secret()
{
    tell("secret", strdup("\033[2Jhunter2 </script><script>document.title='owned'</script>"));
}

// Four direct leaks, counting the secret, and three indirect ones.
static void lose_blocks()
{
    lose_secret();
    tell("list", make_link(make_link(make_link(nullptr, diamond), nullptr), nullptr));
    Link *cycle = make_link(nullptr, nullptr);
    cycle->first = make_link(cycle, nullptr);
    dangling = make_link(nullptr, nullptr);
    reinterpret_cast<Link **>(dangling->padding)[8] = make_link(nullptr, nullptr);
    tell("freed", dangling);
}

// Scratch registers are roots too, and free leaves addresses in them.
#if __has_attribute(zero_call_used_regs)
__attribute__((zero_call_used_regs("all-gpr")))
#endif
static void
scrub_stack()
{
    char area[32768];
    explicit_bzero(area, sizeof area);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 64;
    printf("{");
    sem_init(&parked, 0, 0);
    std::thread(hold_in_frame).detach();
    sem_wait(&parked);
    hold_elsewhere();
    // This thread's stack outlives it, with stale pointers to everything.
    std::thread([argc, argv] {
        hold_in_globals();
        for (long count = strtol(argv[1], nullptr, 0); count > 0; count--)
            open_session();
        if (argc > 2 && strcmp(argv[2], "forget") == 0)
            sessions = nullptr;
        else if (argc > 2)
            lose_blocks();
    }).join();
    free(dangling);
    printf("\"end\": true}\n");
    fflush(stdout);
    scrub_stack();
    abort();
}
// NOLINTEND(clang-analyzer-unix.Malloc)
