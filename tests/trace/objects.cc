/* Uses each kind of new and delete 100 times, and leaks one 4,000-byte array. */
#include <new>

struct Plain {
    char bytes[24];
};

struct alignas(128) Aligned {
    char bytes[128];
};

static void *volatile kept;

template <class T> static T *keep(T *object)
{
    kept = object;
    return object;
}

__attribute__((noinline)) static void make_objects()
{
    for (int i = 0; i < 100; i++) {
        delete keep(new Plain);
        delete[] keep(new Plain[2]);
        delete keep(new (std::nothrow) Plain);
        delete keep(new Aligned);
    }
    keep(new int[1000]);
    kept = nullptr;
}

int main()
{
    try {
        kept = operator new(~0UL / 4);
    } catch (const std::bad_alloc &) {
        make_objects();
        return 0;
    }
    return 1;
}
