# Correct programs, which must run unharmed.  A test that needs them makes its log depend on $(CORRECT_BINARIES).
CORRECT_C = $(addprefix tests/correct/, \
	address_limit atfork_alloc calloc_sparse close_fds deepbind early_alloc fork_stdio idle_threads \
	loader_lock locked_memory many_mappings memory_return own_segv realloc_growth size_errno small_stacks \
	thread_exit wrapped_calls bare_process blocked_signals exit_with_threads fault_actions huge_alignment \
	advised_pages busy_handlers jit_code locking_limit refused_realloc uncancelled_stats \
	new_processes plugin_tls raw_fork refused_with_signals sparse_buffers static_runtime)
CORRECT_CXX = $(addprefix tests/correct/, cancel_unwind deepbind_new every_new new_failure partial_new)
CORRECT_C_PLUGINS = $(addprefix tests/correct/, deepbind.so loader_lock.so plugin_tls.so)
CORRECT_BINARIES = $(CORRECT_C) $(CORRECT_CXX) $(CORRECT_C_PLUGINS) tests/correct/static_runtime.so \
	tests/correct/deepbind_new.so

# Not $(CFLAGS): every call must reach the allocator, and a sanitizer would bring its own.
CORRECT_FLAGS = -D_GNU_SOURCE -I$(top_srcdir) -g -O1 -w -fno-builtin -pthread
CORRECT_LINK = -o $@ $< -ldl
CORRECT_PLUGIN = -DPLUGIN -shared -fPIC

$(CORRECT_C): %: %.c tests/correct/check.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(CORRECT_FLAGS) $(CORRECT_LINK)
$(CORRECT_CXX): %: %.cc tests/correct/check.h
	$(AM_V_CXX)$(MKDIR_P) $(@D) && $(CXX) -std=c++17 $(CORRECT_FLAGS) $(CORRECT_LINK)
$(CORRECT_C_PLUGINS): %.so: %.c tests/correct/check.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CC) $(CORRECT_FLAGS) $(CORRECT_PLUGIN) $(CORRECT_LINK)
tests/correct/deepbind_new.so: tests/correct/deepbind_new.cc tests/correct/check.h
	$(AM_V_CXX)$(MKDIR_P) $(@D) && $(CXX) -std=c++17 $(CORRECT_FLAGS) $(CORRECT_PLUGIN) $(CORRECT_LINK)
tests/correct/static_runtime.so: tests/correct/static_runtime.c tests/correct/check.h
	$(AM_V_CXX)$(MKDIR_P) $(@D) && $(CXX) -x c++ -static-libstdc++ $(CORRECT_FLAGS) $(CORRECT_PLUGIN) $(CORRECT_LINK)

CLEANFILES += $(CORRECT_BINARIES)
EXTRA_DIST += $(CORRECT_C:=.c) $(CORRECT_CXX:=.cc) tests/correct/check.h

TESTS += tests/correct/levels.sh
EXTRA_DIST += tests/correct/levels.sh
tests/correct/levels.log: $(CORRECT_BINARIES)

if WITH_CLI
TESTS += tests/correct/traced.sh
else
TESTS += tests/correct/traced_alone.sh
endif
EXTRA_DIST += tests/correct/traced.sh tests/correct/traced_alone.sh
tests/correct/traced.log tests/correct/traced_alone.log: $(CORRECT_BINARIES)
