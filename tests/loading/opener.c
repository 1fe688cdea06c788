/* opener PLUGIN [deepbind]: a C program that trades blocks with a plugin, and goes on after closing it. */
#include "tests/correct/check.h"

int main(int count, char **words)
{
    char *early = strdup("made before the plugin came");
    void *plugin = dlopen(words[1], RTLD_NOW | (count > 2 ? RTLD_DEEPBIND : 0));
    CHECK(plugin, "%s", dlerror());
    char *(*trade)(char *) = dlsym(plugin, "trade");
    free(trade ? trade(early) : early);
    CHECK(dlclose(plugin) == 0, "%s", dlerror());
    free(malloc(99));
    return 0;
}
