/* A C++ plugin loaded with RTLD_DEEPBIND can exchange objects with the main program. */
#include "tests/correct/check.h"

#include <new>
#include <string>

#ifdef PLUGIN
extern "C" std::string *replace(std::string *old)
{
    delete[] old;
    delete[] new (std::nothrow) std::string[1]{std::string(100, 'n')};
    return new std::string(300, 'p');
}
#else
int main(int argc, char **argv)
{
    void *plugin = open_plugin(argv[0], RTLD_NOW | RTLD_DEEPBIND);
    auto replace = reinterpret_cast<std::string *(*)(std::string *)>(dlsym(plugin, "replace"));
    std::string *text = replace(new std::string[2]{std::string(200, 'm')});
    CHECK(text->append(1000, 'x').size() == 1300, "the plugin's string is wrong");
    delete text;
    return dlclose(plugin);
}
#endif
