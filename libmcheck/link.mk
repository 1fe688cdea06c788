# libmcheck as programs get it: shared, static, and described to pkg-config.
pkginclude_HEADERS = libmcheck/include/heapward/mcheck.h

# It changes only if a released program would break.  The file keeps the plain name, for LD_PRELOAD.
MCHECK_SONAME = libmcheck.so.1

# The library exports checked versions of these; --wrap sends its own calls past them.
UNCHECKED_LINK = -Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=memcmp,--wrap=bcmp,--wrap=strlen

preload_PROGRAMS += lib/heapward/libmcheck.so
lib_heapward_libmcheck_so_SOURCES = $(HEAP_SOURCES) $(MCHECK_SOURCES)
lib_heapward_libmcheck_so_CFLAGS = $(PRELOAD_CFLAGS)
lib_heapward_libmcheck_so_LDFLAGS = $(PRELOAD_LINK) $(UNCHECKED_LINK) -pthread \
	-Wl,-soname,$(MCHECK_SONAME),--version-script=$(srcdir)/libmcheck/libmcheck.map
lib_heapward_libmcheck_so_LDADD = libmcheck/libformat.a libmcheck/librt.a
EXTRA_lib_heapward_libmcheck_so_DEPENDENCIES = libmcheck/libmcheck.map

noinst_DATA = lib/heapward/$(MCHECK_SONAME)
lib/heapward/$(MCHECK_SONAME): | lib/heapward/libmcheck.so
	$(AM_V_GEN)$(LN_S) -f libmcheck.so $@

# The archive is one object, so that a program gets all of it or none, and so that our internal names can be
# made local.  What it exports is weak: a program's own operator new wins, as it does over the shared library.
# It leaves out what only forwards to libc, which in a static program could not be found.  api/archive.c stands
# in for the dynamic linker, and for the name of libc's __sigaction, which ours would otherwise hide.
noinst_LIBRARIES += libmcheck/libarchive.a
libmcheck_libarchive_a_SOURCES = libmcheck/api/archive.c
libmcheck_libarchive_a_CFLAGS = $(PRELOAD_CFLAGS) $(UNWIND_CFLAGS)

forwarding_objects = %-exec.o %-new_threads.o %-wait.o %_checks.o %_table.o %-stand_ins.o %-wrappers.o
archived_objects = $(libmcheck_libarchive_a_OBJECTS) \
	$(filter-out $(forwarding_objects),$(lib_heapward_libmcheck_so_OBJECTS)) \
	libmcheck/libformat.a libmcheck/librt.a

preload_DATA = lib/heapward/libmcheck.a
lib/heapward/libmcheck.a: $(archived_objects) libmcheck/archive.ld
	$(AM_V_GEN)$(CC) -r -nostdlib -o libmcheck/libmcheck.o $(archived_objects) \
		-Wl,--script=$(srcdir)/libmcheck/archive.ld \
		-Wl,--wrap=symbol_next,--wrap=symbol_anywhere,--wrap=operators_must_forward,--wrap=_dl_find_object \
		-Wl,--wrap=libunwind_load
	$(AM_V_at)$(OBJCOPY) --redefine-sym __sigaction=own_sigaction --localize-symbol own_sigaction \
		--redefine-sym sigaction_of_libc=__sigaction --redefine-sym __libc_single_threaded@=__libc_single_threaded \
		--localize-hidden libmcheck/libmcheck.o
	$(AM_V_at)$(NM) --defined-only --extern-only libmcheck/libmcheck.o | $(AWK) '{ print $$3 }' >libmcheck/exports
	$(AM_V_at)$(OBJCOPY) --weaken-symbols=libmcheck/exports libmcheck/libmcheck.o
	$(AM_V_at)$(MKDIR_P) $(@D) && rm -f $@ && $(AR) $(ARFLAGS) $@ libmcheck/libmcheck.o && $(RANLIB) $@

# Filled in as they are installed, since `make install prefix=...` may change the paths.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_files = libmcheck.pc libmcheck-static.pc
unwind_functions = create_addr_space set_caching_policy init_remote step get_reg dwarf_search_unwind_table
under_prefix = $(patsubst $(prefix)/%,$${prefix}/%,$(1))

install-data-hook: install-platforms
	$(LN_S) -f libmcheck.so '$(DESTDIR)$(preloaddir)/$(MCHECK_SONAME)'
	$(MKDIR_P) '$(DESTDIR)$(pkgconfigdir)'
	for file in $(pkgconfig_files); do \
		$(SED) -e 's|@prefix[@]|$(prefix)|' -e 's|@VERSION[@]|$(VERSION)|' \
			-e 's|@includedir[@]|$(call under_prefix,$(includedir))|' \
			-e 's|@preloaddir[@]|$(call under_prefix,$(preloaddir))|' \
			-e 's|@UNWIND_LIBS[@]|$(filter-out -lunwind,$(UNWIND_LIBS))|' \
			-e 's|@UNWIND_WANTED[@]|$(unwind_functions:%=-Wl,--undefined=_U$(host_cpu)_%)|' \
			'$(srcdir)'/libmcheck/$$file.in >'$(DESTDIR)$(pkgconfigdir)'/$$file && \
		chmod 644 '$(DESTDIR)$(pkgconfigdir)'/$$file || exit; \
	done

uninstall-hook: uninstall-platforms
	rm -f '$(DESTDIR)$(preloaddir)/$(MCHECK_SONAME)' $(pkgconfig_files:%='$(DESTDIR)$(pkgconfigdir)/%')
	for folder in '$(DESTDIR)$(preloaddir)' '$(DESTDIR)$(pkgincludedir)'; do \
		test ! -d "$$folder" || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done

EXTRA_DIST += libmcheck/archive.ld libmcheck/libmcheck.map libmcheck/libmcheck.pc.in libmcheck/libmcheck-static.pc.in
CLEANFILES += $(noinst_DATA) $(preload_DATA) libmcheck/libmcheck.o libmcheck/exports
