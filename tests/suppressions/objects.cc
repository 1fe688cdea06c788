// Leaks through the C++ library, whose frames the compiler may or may not inline.
#include <memory>
#include <new>
#include <string>
#include <vector>

namespace app
{
void *volatile sink;

// The container is never destroyed, and its place is used again.
template <typename Container> Container &abandoned()
{
    alignas(Container) static char place[sizeof(Container)];
    return *new (place) Container;
}

void fill(int count)
{
    std::vector<int> &numbers = abandoned<std::vector<int>>();
    numbers.resize(count + 100);
    sink = &numbers;
    asm volatile("" ::: "memory");
    sink = &abandoned<std::vector<int>>();
}

void own(int count)
{
    std::unique_ptr<long> number = std::make_unique<long>(count);
    sink = number.release();
    sink = nullptr;
}

__attribute__((always_inline)) inline char *make_array()
{
    return new char[33];
}

void plain()
{
    sink = make_array();
    sink = nullptr;
}
} // namespace app

__attribute__((noinline)) static void scrub_stack()
{
    volatile char stack[16384];
    for (volatile char &byte : stack)
        byte = 0;
}

int main(int count, char **)
{
    app::fill(count);
    app::own(count);
    app::plain();
    scrub_stack();
}
