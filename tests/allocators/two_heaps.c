/* Keeps blocks in glibc's heap and in that of a jemalloc which it opens late, as an extension of an
 * interpreter might, and aborts.  usage: two_heaps LIBRARY GLIBC-BLOCKS JEMALLOC-BLOCKS */
#include <dlfcn.h>
#include <stdlib.h>

enum { MOST = 10000, SIZE = 1000 };

void *kept[2][MOST];

int main(int argc, char **argv)
{
    void *library = argc == 4 ? dlopen(argv[1], RTLD_NOW) : NULL;
    void *(*allocate)(size_t, int) = library ? dlsym(library, "mallocx") : NULL;
    if (!allocate)
        return 1;
    for (int i = 0; i < atoi(argv[2]); i++)
        kept[0][i] = malloc(SIZE);
    for (int i = 0; i < atoi(argv[3]); i++)
        kept[1][i] = allocate(SIZE, 0);
    abort();
}
