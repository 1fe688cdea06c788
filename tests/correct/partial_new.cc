/* When a program replaces only plain new and delete, the array, sized and nothrow forms forward to them. */
#include "tests/correct/check.h"

#include <new>
#include <string>

static long news, deletes;

// Each block has a private header, so no other allocator can free it.
__attribute__((noipa)) void *operator new(size_t n)
{
    long *p = static_cast<long *>(malloc(n + 16));
    if (!p)
        throw std::bad_alloc();
    news++;
    p[0] = 0x600d;
    return p + 2;
}

__attribute__((noipa)) void operator delete(void *block) noexcept
{
    if (!block)
        return;
    long *p = static_cast<long *>(block) - 2;
    CHECK(p[0] == 0x600d, "our delete was given a block that our new did not make");
    deletes++;
    free(p);
}

template <class New, class Delete> static void check(const char *form, New make, Delete drop)
{
    long n = news, d = deletes;
    auto p = make();
    CHECK(news > n, "%s: allocation bypassed our operator new", form);
    drop(p);
    CHECK(deletes - d == news - n, "%s: release bypassed our operator delete", form);
}

int main()
{
    using std::nothrow;
    /* NOLINTBEGIN(clang-analyzer-unix.MismatchedDeallocator): it does not see that delete is replaced too */
    check(
        "array", [] { return operator new[](40); }, [](void *p) { operator delete[](p); });
    check(
        "nothrow", [] { return operator new(40, nothrow); }, [](void *p) { operator delete(p, nothrow); });
    check(
        "nothrow array", [] { return operator new[](40, nothrow); },
        [](void *p) { operator delete[](p, nothrow); });
    check(
        "sized", [] { return operator new(40); }, [](void *p) { operator delete(p, size_t(40)); });
    check(
        "sized array", [] { return operator new[](40); }, [](void *p) { operator delete[](p, size_t(40)); });
    check(
        "string", [] { return new std::string(500, 's'); }, [](std::string *s) { delete s; });
    /* NOLINTEND(clang-analyzer-unix.MismatchedDeallocator) */
    return 0;
}
