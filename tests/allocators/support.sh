# shellcheck shell=bash
# Runs a C program on jemalloc, tcmalloc or musl.

# on_allocator ALLOCATOR SOURCE FOLDER: builds the program there, once, and sets `command` to the words for
# env(1) that run it.  ALLOCATOR is one of the names below; false if that is not installed.
on_allocator() {
    local allocator=$1 source=$2 program library='' compiler=("${CC:-cc}")
    case $allocator in
    jemalloc) library=libjemalloc.so.2 ;;
    tcmalloc) library=libtcmalloc_minimal.so.4 ;;
    tcmalloc-full) library=libtcmalloc.so.4 ;;
    musl) compiler=(musl-gcc) ;;
    musl-static) compiler=(musl-gcc -static -s) ;;
    esac
    program=$3/$(basename "$source" .c)
    if [ -n "$library" ]; then
        library=$("${compiler[@]}" -print-file-name="$library")
        [ -e "$library" ] || return
    else
        command -v musl-gcc >/dev/null || return
        program+=-$allocator
        compiler+=('-Dmalloc_trim(pad)=')
    fi
    [ -e "$program" ] || "${compiler[@]}" -O1 -w -D_GNU_SOURCE -fno-builtin -pthread "$source" -o "$program" || exit
    # shellcheck disable=SC2034
    command=(${library:+"LD_PRELOAD=$library"} "$program")
}
