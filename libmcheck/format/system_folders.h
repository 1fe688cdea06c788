/* Where the system's own programs, libraries and headers lie.  Not all of /usr: containers often build in
 * /usr/src or /usr/local. */
#pragma once

#define SYSTEM_FOLDERS                                                                                    \
    "/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/include", \
        "/usr/libexec", "/nix/store"
