# shellcheck shell=bash
# Makes cores of test programs, whatever the machine's core_pattern and limits are.

# Whether the kernel would write a whole core into the current folder.
kernel_writes_cores() {
    [[ $(</proc/sys/kernel/core_pattern) =~ ^core[^/]*$ ]] && [ "$(ulimit -H -c)" = unlimited ]
}

# make_kernel_core FILE [NAME=VALUE...] COMMAND...
make_kernel_core() {
    local file=$1 core
    shift
    # The kernel picks the name, so the core is whichever one is new.
    local -A existing=()
    for core in core*; do
        [ ! -e "$core" ] || existing[$core]=1
    done
    [ -z "${existing[core]:-}" ] || mv core "kept.$BASHPID"
    { (ulimit -S -c unlimited && exec env "$@" 2>&3) || true; } 3>&2 2>/dev/null
    for core in core*; do
        if [ -e "$core" ] && { [ "$core" = core ] || [ -z "${existing[$core]:-}" ]; }; then
            mv "$core" "made.$BASHPID"
        fi
    done
    [ -z "${existing[core]:-}" ] || mv "kept.$BASHPID" core
    mv "made.$BASHPID" "$file"
}

# make_core FILE [NAME=VALUE...] COMMAND...
# COMMAND must die by a signal that dumps core, as abort() does.  It keeps the caller's folder and streams.
make_core() {
    if kernel_writes_cores; then
        make_kernel_core "$@"
    else
        local file=$1
        shift
        (ulimit -S -c 0 && exec "${BUILD_DIR:?name the build folder}/tests/support/catch_core" "$file" env "$@") ||
            [ -s "$file" ]
    fi
}
