/* Every form of new pairs with each delete that the standard allows it, at sizes from nothing to mapped. */
#include "tests/correct/check.h"

#include <initializer_list>
#include <new>

static void *filled(void *block, size_t size, std::align_val_t alignment = std::align_val_t{1})
{
    CHECK(block && uintptr_t(block) % size_t(alignment) == 0, "%p is no block of that alignment", block);
    return memset(block, 1, size);
}

int main()
{
    using std::nothrow;
    for (size_t n : {0, 1, 24, 4096, 300000, 3 << 20}) {
        operator delete(filled(operator new(n, nothrow), n));
        operator delete(filled(operator new(n), n), n);
        operator delete(filled(operator new(n), n), nothrow);
        operator delete[](filled(operator new[](n, nothrow), n));
        operator delete[](filled(operator new[](n), n), n);
        operator delete[](filled(operator new[](n), n), nothrow);
        for (auto at : {std::align_val_t{8}, std::align_val_t{64}, std::align_val_t{1 << 16}}) {
            operator delete(filled(operator new(n, at, nothrow), n, at), at);
            operator delete(filled(operator new(n, at), n, at), n, at);
            operator delete(filled(operator new(n, at), n, at), at, nothrow);
            operator delete[](filled(operator new[](n, at, nothrow), n, at), at);
            operator delete[](filled(operator new[](n, at), n, at), n, at);
            operator delete[](filled(operator new[](n, at), n, at), at, nothrow);
        }
    }
    operator delete(nullptr, size_t(8));
    return 0;
}
