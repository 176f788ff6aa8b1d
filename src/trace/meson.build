library_sources += files('cut.c', 'file.c', 'packet.c', 'trace.c')
