#include "cli/target/symbols/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

static const char *demangle(const char *name, int options)
{
    g_autofree char *plain = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | options);
    return g_intern_string(plain ? plain : name);
}

const char *demangle_symbol(const char *name)
{
    g_autofree char *unversioned = g_strndup(name, strcspn(name, "@"));
    return demangle(unversioned, 0);
}

const char *demangle_type(const char *name)
{
    /* GCC puts a star before the name of a type that is local to its file. */
    return demangle(name + (*name == '*'), DMGL_TYPES);
}
