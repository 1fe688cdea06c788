/* C++ and Rust names as their source spells them. */
#pragma once

/* Interned; a name that is not mangled comes back as it is. */
const char *demangle_symbol(const char *name);
/* The same for a type's name as std::type_info holds it, such as "N3app4UserE". */
const char *demangle_type(const char *name);
