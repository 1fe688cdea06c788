# libmcheck's manual.
api_pages = \
	man/mcheck_context_create.3 \
	man/mcheck_default_options.3 \
	man/mcheck_find_block.3 \
	man/mcheck_get_statistics.3 \
	man/mcheck_set_finding_callback.3 \
	man/mcheck_verify_heap.3

dist_man_MANS += $(api_pages) \
	man/libmcheck-malloc.3 man/libmcheck-mallopt.3 man/libmcheck-mcheck.3 \
	man/libmcheck.7 man/libmcheck-findings.7

# A page is also installed, as a link, under each other name that its NAME section gives.
other_names = $(filter-out $(basename $(notdir $(1))), \
	$(shell $(SED) -n '/^\.SH NAME/,/^\.SH SYNOPSIS/p' '$(srcdir)/$(1)' | grep -o 'mcheck_[a-z_]*'))

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(man3dir)'
	cd '$(DESTDIR)$(man3dir)' $(foreach page,$(api_pages), \
		$(foreach name,$(call other_names,$(page)),&& $(LN_S) -f $(notdir $(page)) $(name).3))

uninstall-local:
	rm -f $(foreach page,$(api_pages),$(patsubst %,'$(DESTDIR)$(man3dir)/%.3',$(call other_names,$(page))))
