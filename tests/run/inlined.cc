// A double free in C++ functions that are inlined into one another.
#include <cstdlib>

namespace shop
{

template <typename Item> struct Basket {
    Item *volatile items = static_cast<Item *>(std::malloc(sizeof(Item)));

    __attribute__((always_inline)) void drop()
    {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc)
        std::free(items); /* line: inner */
    }
};

__attribute__((noinline)) int check_out(Basket<int> &basket)
{
    basket.drop(); /* line: outer */
    return basket.items != nullptr;
}

} // namespace shop

int main()
{
    shop::Basket<int> basket;
    int first = shop::check_out(basket);
    return first - shop::check_out(basket);
}
