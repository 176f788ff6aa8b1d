wrap_args = []
foreach name : [
  'accept4', 'bind', 'calloc', 'connect', 'epoll_create1', 'epoll_ctl', 'eventfd', 'fcntl64',
  'fchmod', 'memfd_create', 'mmap64',
  'fopen64', 'free', 'fstat64', 'getaddrinfo', 'getentropy', 'getpeername', 'getsockname',
  'getsockopt', 'io_uring_queue_init', 'io_uring_submit', 'ioctl', 'listen', 'lseek64', 'malloc',
  'open64', 'ppoll', 'pread64', 'pthread_atfork', 'pthread_create', 'recv', 'recvmmsg', 'send',
  'sendto', 'setsockopt', 'socket', 'timerfd_create', 'write',
]
  wrap_args += '-Wl,--wrap=' + name
endforeach

heap_source = files('heap.c')
failure_tests = executable('failure-tests',
  support, heap_source, 'calls.c', 'datagrams.c', 'inject.c', 'limits.c', 'story.c',
  'ud_service.c',
  include_directories: '..',
  link_args: wrap_args,
  dependencies: [softrnic_internal_dep, check_dep])

test('failure/datagrams', failure_tests, args: 'failure/datagrams', suite: 'failure', timeout: 600)

foreach name : ['failure/calls', 'failure/limits', 'failure/ud_service']
  foreach engine : io_engines
    test('@0@ on @1@'.format(name, engine), failure_tests,
      args: name, env: {'SOFTRNIC_IO': engine}, suite: 'failure', timeout: 600)
  endforeach
endforeach
