// usage: objects [mismatch]
// The public header from C++, with exceptions through the library.  With OWN_OPERATORS, it replaces two.
#include <heapward/mcheck.h>

#include <cstdlib>
#include <new>

const char mcheck_default_options[] = "level=full:abort_on_error=0:exitcode=42";

namespace
{

int own_blocks;

struct Early {
    Early() : value(new int(1))
    {
    }
    ~Early()
    {
        delete value;
    }
    int *value;
} early;

bool throws_when_out_of_memory()
{
    static int calls;
    std::set_new_handler([] {
        calls++;
        std::set_new_handler(nullptr);
    });
    try {
        volatile size_t size = size_t{1} << 62;
        ::operator delete(::operator new(size));
    } catch (const std::bad_alloc &) {
        return calls == 1;
    }
    return false;
}

} // namespace

#ifdef OWN_OPERATORS
void *operator new(size_t size)
{
    own_blocks++;
    return std::malloc(size);
}

void operator delete(void *block) noexcept
{
    own_blocks--;
    std::free(block);
}
#endif

int main(int count, char **)
{
    int before = own_blocks;
    long *volatile numbers = new long[5];
    int found = mcheck_walk_blocks(
        [](const mcheck_block *block, void *wanted) {
            return block->address == wanted ? static_cast<int>(block->size) : 0;
        },
        numbers);
    if (found != 5 * sizeof(long) || mcheck_verify_heap() != 0)
        return 1;
    if (count > 1)
        std::free(numbers); // NOLINT(clang-analyzer-unix.MismatchedDeallocator)
    else
        delete[] numbers;
    if (own_blocks != before)
        return 2;
    // The program's operator new has no handler to call.
    return before > 0 || throws_when_out_of_memory() ? 0 : 3;
}
