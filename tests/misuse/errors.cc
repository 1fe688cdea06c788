// Commits one heap error, and carries on like a program that has not noticed.  usage: errors ERROR SIZE
// NOLINTBEGIN(clang-analyzer-*,bugprone-*): the errors are the point
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <map>
#include <mcheck.h>
#include <new>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

namespace
{

size_t size;
char *kept[8];
volatile char sink;

char *victim()
{
    return static_cast<char *>(memset(malloc(size), 'v', size));
}

char *freed()
{
    char *block = victim();
    free(block);
    return block;
}

char *poke(char *block, long from, long to, char byte = 'x')
{
    for (long at = from; at < to; at++)
        block[at] = byte; // the bad write
    return block;
}

void peek(const char *block, size_t from, size_t to)
{
    for (size_t at = from; at < to; at++)
        sink = block[at]; // the bad read
}

char *aligned_victim()
{
    return static_cast<char *>(memalign(64, size));
}

// Two blocks in neighbouring slots; the first overruns its own.
char *run_into_neighbour()
{
    char *first = victim(), *second = static_cast<char *>(malloc(size)); // the neighbour
    poke(first, 0, second - first + 4);
    return second;
}

void write_after_moving()
{
    char *stale = kept[0] = victim();
    for (size_t larger = 2 * size + 64; kept[0] == stale; larger *= 2)
        kept[0] = static_cast<char *>(realloc(kept[0], larger));
    poke(stale, 0, 1);
}

void free_after_others()
{
    char *block = freed();
    for (int i = 0; i < 4; i++)
        kept[i] = victim();
    free(block);
}

void free_in_two_threads()
{
    char *block = victim();
    std::thread([block] { free(block); }).join();
    free(block);
}

void free_local()
{
    alignas(16) char local[64] = {};
    free(local + 16);
}

void tell(mcheck_status status)
{
    printf("told %d\n", status);
}

void probe_blocks()
{
    printf("before %d\n", mprobe(kept[6]));
    mcheck(tell);
    printf("sound %d\n", mprobe(victim()));
    printf("tail %d\n", mprobe(poke(victim(), size, size + 1)));
    victim();
    printf("head %d\n", mprobe(poke(victim(), -1, 0)));
    printf("free %d\n", mprobe(freed()));
    fflush(stdout);
    _exit(0);
}

void count_failures()
{
    for (int i = 0; i < 100; i++)
        (void)!write(STDOUT_FILENO, malloc(size) ? "." : "F", 1);
    _exit(0);
}

const std::map<std::string, void (*)()> errors = {
    {"none", [] { free(victim()); }},
    {"double-free", [] { free(freed()); }},
    {"double-free-later", free_after_others},
    {"double-free-threads", free_in_two_threads},
    {"realloc-freed", [] { kept[0] = static_cast<char *>(realloc(freed(), size)); }},
    {"free-interior", [] { free(victim() + 1); }},
    {"free-stack", free_local},
    {"free-mapping", [] { free(mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }},
    {"overflow-nul", [] { free(poke(victim(), size, size + 1, 0)); }},
    {"overflow-32", [] { free(poke(victim(), size, size + 32)); }},
    {"overflow-realloc", [] { free(realloc(poke(victim(), size, size + 1), size + 2)); }},
    {"overflow-shrunk",
     [] { free(poke(static_cast<char *>(realloc(victim(), size - 2)), size - 2, size - 1)); }},
    {"overflow-aligned", [] { free(poke(aligned_victim(), size, size + 1)); }},
    {"overflow-kept", [] { kept[0] = poke(victim(), size, size + 1); }},
    {"overflow-neighbour", [] { free(run_into_neighbour()); }},
    {"underflow-1", [] { free(poke(victim(), -1, 0)); }},
    {"underflow-8", [] { free(poke(victim(), -8, 0)); }},
    {"write-freed", [] { poke(freed(), 0, 1); }},
    {"write-freed-end", [] { poke(freed(), size - 1, size); }},
    {"write-moved", write_after_moving},
    {"new-free", [] { free(::operator new(size)); }},
    {"array-delete", [] { ::operator delete(::operator new[](size)); }},
    {"wrong-size", [] { ::operator delete(::operator new(size), size - 4); }},
    {"memcpy-from", [] { memcpy(malloc(size + 4), victim(), size + 4); }},
    {"memset-past", [] { memset(victim() + 1, 0, size); }},
    {"strcpy-past", [] { strcpy(victim(), std::string(size, 's').c_str()); }},
    {"strchr-past", [] { sink = !strchr(victim(), 0); }},
    {"strcmp-past", [] { sink = !strcmp(victim(), std::string(size + 9, 'v').c_str()); }},
    {"strlen-freed", [] { sink = !strlen(freed()); }},
    {"strings-within",
     [] {
         sink = !strchr(victim(), 'v') + !memchr(victim(), 'v', size + 99) + !strcmp(victim(), "vw") +
                !strnlen(victim(), size);
     }},
    {"read-past", [] { peek(victim(), size, size + 17); }},
    {"read-freed", [] { peek(freed(), 0, 1); }},
    {"null", [] { poke(nullptr, 0, 1); }},
    {"mprobe", probe_blocks},
    {"failures", count_failures},
};

} // namespace

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size = strtoul(argv[2], nullptr, 0);
    void (*commit)() = errors.at(argv[1]);
    kept[6] = victim();
    commit();
    for (int round = size > 65536 ? 2 : 16; round > 0; round--) {
        void *batch[64];
        for (void *&block : batch)
            block = malloc(size);
        for (void *block : batch)
            free(block);
    }
    return 0;
}
// NOLINTEND(clang-analyzer-*,bugprone-*)
