/* A C program can open a C++ plugin that has a static runtime, in which a failing new throws. */
#include "tests/correct/check.h"

#ifdef PLUGIN
#include <new>

extern "C" int new_throws(size_t size)
{
    try {
        operator delete[](operator new[](size));
    } catch (const std::bad_alloc &) {
        return 1;
    }
    return 0;
}
#else
int main(int argc, char **argv)
{
    int (*new_throws)(size_t) = dlsym(open_plugin(argv[0], RTLD_NOW), "new_throws");
    CHECK(!new_throws(100) && new_throws((size_t)1 << 60), "new did not throw when it should");
    return 0;
}
#endif
