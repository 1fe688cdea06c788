/* Joins libmcheck's objects into the one that libmcheck.a holds. */
SECTIONS
{
    .text 0 : {
        HIDDEN(archive_code_start = .);
        *(.text .text.*)
        HIDDEN(archive_code_end = .);
    }
    /* The leak check knows the root already.  Under -static, the unwinder holds a block of libunwind's. */
    .bss 0 : {
        *(.bss.archive_tables)
        EXCLUDE_FILE(*-root.o *-unwinder.o) *(.bss .bss.*)
        HIDDEN(archive_tables_end = .);
        *(.bss .bss.*)
    }
    /* Ahead of the program's own constructors, as a shared library's are. */
    .init_array.00100 0 : { *(.init_array) }
}
