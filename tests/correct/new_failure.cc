/* A failing operator new retries through the new-handler, then throws or returns null as its form requires.
 */
#include "tests/correct/check.h"

#include <initializer_list>
#include <new>

struct OutOfBudget : std::bad_alloc {
};
static volatile size_t huge = size_t(1) << 60;
static const std::align_val_t wide{256};
static int calls;

static void give_up_third_time()
{
    delete new int;
    if (++calls == 3)
        std::set_new_handler(nullptr);
}

static void throw_own_type()
{
    calls++;
    throw OutOfBudget();
}

template <class Call> static void check(const char *form, bool throws, Call call)
{
    for (bool own : {false, true}) {
        calls = 0;
        std::set_new_handler(own ? throw_own_type : give_up_third_time);
        int outcome = 0; /* 0 null, 1 bad_alloc, 2 the handler's own type */
        try {
            void *volatile got = call();
            CHECK(!got, "%s returned a block", form);
        } catch (const OutOfBudget &) {
            outcome = 2;
        } catch (const std::bad_alloc &) {
            outcome = 1;
        }
        CHECK(outcome == (!throws ? 0 : own ? 2 : 1), "%s: wrong outcome %d", form, outcome);
        CHECK(calls == (own ? 1 : 3), "%s called the handler %d times", form, calls);
    }
}

int main()
{
    check("new", true, [] { return operator new(huge); });
    check("new[]", true, [] { return operator new[](huge); });
    check("aligned new", true, [] { return operator new(huge, wide); });
    check("aligned new[]", true, [] { return operator new[](huge, wide); });
    check("nothrow new", false, [] { return operator new(huge, std::nothrow); });
    check("nothrow new[]", false, [] { return operator new[](huge, std::nothrow); });
    check("aligned nothrow new", false, [] { return operator new(huge, wide, std::nothrow); });
    check("aligned nothrow new[]", false, [] { return operator new[](huge, wide, std::nothrow); });
    return 0;
}
