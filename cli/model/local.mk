cli_libcli_a_SOURCES += \
	cli/model/finding.c cli/model/finding.h \
	cli/model/frame.c cli/model/frame.h \
	cli/model/hunt_command.c cli/model/hunt_command.h \
	cli/model/own_frames.c cli/model/own_frames.h \
	cli/model/shown_frames.c cli/model/shown_frames.h \
	cli/model/source.c cli/model/source.h
