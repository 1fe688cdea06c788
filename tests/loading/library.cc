/* A library that trades blocks with host.cc.  Macros choose which operators of its own it has. */
#include <cstdlib>
#include <new>

static long live;

#ifdef REPLACES
/* With a header, no other operator can release these blocks. */
void *operator new(size_t size)
{
    live++;
    return static_cast<char *>(malloc(size + REPLACES)) + REPLACES;
}

void operator delete(void *block) noexcept
{
    live--;
    free(static_cast<char *>(block) - REPLACES);
}

#ifndef UNSIZED
void operator delete(void *block, size_t) noexcept
{
    operator delete(block);
}
#endif
#endif

#ifdef ADDS
void *operator new(size_t size, const char *, int)
{
    return malloc(size);
}

void *operator new[](size_t size, const char *, int)
{
    return operator new(size);
}
#endif

extern "C" {

long live_blocks()
{
    return live;
}

long *make_object()
{
    return new long;
}

void drop_object(long *object)
{
    delete object;
}

#ifndef REPLACES
void *make_nothing()
{
    return operator new(0);
}

long *make_array()
{
    return new long[5];
}

void drop_array(long *array)
{
    delete[] array;
}
#endif

/* Wrong, if it is given a block from new. */
#ifdef FREES
void free_object(long *object)
{
    free(object);
}
#endif
}
