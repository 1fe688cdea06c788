/* Gathers the allocator's variables, so that system.c can put them back as they were at start-up.  The
 * unwinder's are left out: libunwind keeps pointers into them. */
SECTIONS
{
    .allocator_data : {
        allocator_data_start = .;
        *_debug.a:*(.data .data.*)
        *libmcheck/librt.a:*(EXCLUDE_FILE(*unwinder.o *libunwind_copy.o) .data.*)
        allocator_data_end = .;
    }
}
INSERT BEFORE .data;

SECTIONS
{
    .allocator_bss ALIGN(CONSTANT(MAXPAGESIZE)) : {
        allocator_bss_start = .;
        *_debug.a:*(.bss .bss.*)
        *libmcheck/librt.a:*(EXCLUDE_FILE(*unwinder.o *libunwind_copy.o) .bss.*)
        . = ALIGN(CONSTANT(MAXPAGESIZE));
        allocator_bss_end = .;
    }
}
INSERT BEFORE .bss;
