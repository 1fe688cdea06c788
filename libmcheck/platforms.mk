# What `heapward` preloads is lib/heapward/${PLATFORM}/LIBRARY (see cli/base/preload.c).  Each name that glibc
# gives this processor has a folder of links to the libraries.  A 32-bit loader gets empty ones, since it would
# complain of ours on stderr.
platform_libraries = libmcheck.so libmtrace.so
platform_links = $(foreach platform,$(PLATFORMS),$(platform_libraries:%=$(platform)/%))
platform_stubs = $(foreach platform,$(PLATFORMS_32),$(platform_libraries:%=$(platform)/%))
platform_files = $(addprefix lib/heapward/,$(platform_links) $(platform_stubs))

.PHONY: install-platforms uninstall-platforms

noinst_DATA += $(platform_files)
$(platform_links:%=lib/heapward/%): | $(platform_libraries:%=lib/heapward/%)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(LN_S) -f ../$(@F) $@
$(platform_stubs:%=lib/heapward/%):
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(CC) -m32 -shared -nostdlib -s -x c /dev/null -o $@

install-platforms: $(platform_files)
	for platform in $(PLATFORMS) $(PLATFORMS_32); do $(MKDIR_P) '$(DESTDIR)$(preloaddir)'/$$platform || exit; done
	for file in $(platform_links); do $(LN_S) -f ../$${file#*/} '$(DESTDIR)$(preloaddir)'/$$file || exit; done
	for file in $(platform_stubs); do $(INSTALL_DATA) lib/heapward/$$file '$(DESTDIR)$(preloaddir)'/$$file || exit; done

uninstall-platforms:
	for platform in $(PLATFORMS) $(PLATFORMS_32); do \
		folder='$(DESTDIR)$(preloaddir)'/$$platform; \
		rm -f $(platform_libraries:%="$$folder"/%); \
		test ! -d "$$folder" || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done
