/* host SCENE: trades blocks with ./library.so, which it opens unless it was linked with it. */
#include "tests/correct/check.h"

#include <new>

#ifdef ADDS
void *operator new(size_t, const char *, int);
void *operator new[](size_t, const char *, int);
#endif

static void *library;

template <class Function> static Function *find(const char *name)
{
    return reinterpret_cast<Function *>(dlsym(library, name));
}

static void trade()
{
    delete find<long *()>("make_object")();
    find<void(long *)>("drop_object")(new long);
    find<void(long *)>("drop_object")(find<long *()>("make_object")());
    if (find<long *()>("make_array")) {
        operator delete(find<void *()>("make_nothing")(), size_t(0));
        delete[] find<long *()>("make_array")();
        find<void(long *)>("drop_array")(new long[5]);
    }
#ifdef ADDS
    delete new (__FILE__, __LINE__) long;
    delete[] new (__FILE__, __LINE__) long[5];
#endif
}

static void count()
{
    long before = find<long()>("live_blocks")();
    long *object = new long, *array = new (std::nothrow) long[3];
    CHECK(find<long()>("live_blocks")() == before + 2, "the library's operator new was passed over");
    delete object;
    delete[] array;
    CHECK(find<long()>("live_blocks")() == before, "the library's operator delete was passed over");
}

int main(int, char **words)
{
    auto is = [&](const char *scene) { return strcmp(words[1], scene) == 0; };
    library = dlopen("./library.so", RTLD_NOW | (is("deepbind") ? RTLD_DEEPBIND : 0));
    CHECK(library, "%s", dlerror());
    for (int i = 0; i < 3; i++)
        trade();
    /* NOLINTBEGIN(clang-analyzer-unix.MismatchedDeallocator): these are the errors to find */
    if (is("count")) {
        count();
    } else if (is("unload")) {
        long *object = find<long *()>("make_object")();
        dlclose(library);
        delete object;
    } else if (is("malloc-delete")) {
        delete static_cast<long *>(malloc(sizeof(long)));
    } else if (is("strdup-delete")) {
        delete[] strdup(words[1]);
    } else if (is("new-free")) {
        free(new long);
    } else if (is("array-delete")) {
        delete new long[1];
    } else if (is("library-frees")) {
        find<void(long *)>("free_object")(new long);
    } else if (is("wrong-size")) {
        operator delete(new long, size_t(4));
    }
    /* NOLINTEND(clang-analyzer-unix.MismatchedDeallocator) */
    return 0;
}
