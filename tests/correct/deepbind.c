/* A plugin loaded with RTLD_DEEPBIND can exchange heap blocks with libc and with the main program. */
#include "tests/correct/check.h"

#ifdef PLUGIN
void *plugin_alloc(size_t n)
{
    return malloc(n);
}

void plugin_free(void *p)
{
    free(p);
}

void plugin_frees_libc_block(void)
{
    free(strdup("allocated inside libc"));
}
#else

int main(int argc, char **argv)
{
    void *plugin = open_plugin(argv[0], RTLD_NOW | RTLD_DEEPBIND);
    void *(*plugin_alloc)(size_t) = dlsym(plugin, "plugin_alloc");
    void (*plugin_free)(void *) = dlsym(plugin, "plugin_free");
    void (*plugin_frees_libc_block)(void) = dlsym(plugin, "plugin_frees_libc_block");
    for (size_t n = 16; n <= 1 << 20; n *= 4) {
        plugin_frees_libc_block();
        plugin_free(malloc(n));
        char *p = plugin_alloc(n);
        CHECK(p, "the plugin's malloc failed");
        memset(p, 5, n);
        CHECK((p = realloc(p, 2 * n)) && p[n - 1] == 5, "realloc lost the plugin's data");
        free(p);
    }
    return dlclose(plugin);
}
#endif
