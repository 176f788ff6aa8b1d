library_sources += files(
  'ask.c',
  'datagram.c',
  'errors.c',
  'explain.c',
  'explain_qp.c',
  'look.c',
  'report.c',
  'service.c',
  'walk.c',
  'writer.c',
)
