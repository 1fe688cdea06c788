cli_libcli_a_SOURCES += \
	cli/analysis/area_users.c cli/analysis/area_users.h \
	cli/analysis/block_filter.c cli/analysis/block_filter.h \
	cli/analysis/call_tree.c cli/analysis/call_tree.h \
	cli/analysis/comparison.c cli/analysis/comparison.h \
	cli/analysis/contents.c cli/analysis/contents.h \
	cli/analysis/explanation.c cli/analysis/explanation.h \
	cli/analysis/grouping.h \
	cli/analysis/groups.c cli/analysis/groups.h \
	cli/analysis/heap_map.c cli/analysis/heap_map.h \
	cli/analysis/location.c cli/analysis/location.h \
	cli/analysis/mappings.c cli/analysis/mappings.h \
	cli/analysis/overview.c cli/analysis/overview.h \
	cli/analysis/rows.c cli/analysis/rows.h \
	cli/analysis/sites.c cli/analysis/sites.h \
	cli/analysis/survey.c cli/analysis/survey.h \
	cli/analysis/types.c cli/analysis/types.h \
	cli/analysis/wrappers.c cli/analysis/wrappers.h

include cli/analysis/profile/local.mk
include cli/analysis/reach/local.mk
