library_sources += files(
  'address.c',
  'clock.c',
  'descriptor.c',
  'descriptor_high.c',
  'descriptor_lock.c',
  'engine_plain.c',
  'environment.c',
  'file.c',
  'fork.c',
  'memory.c',
  'poller.c',
  'random.c',
  'socket.c',
  'thread.c',
  'timer.c',
  'wakeup.c',
)
library_sources += files(uring_dep.found() ? 'engine_uring.c' : 'engine_no_uring.c')
