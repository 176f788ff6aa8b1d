# These suites reach inside io/ and os/, or watch the library's system calls, so they have a program
# of their own. To run one test: build/test/io/io-tests SUITE TEST
io_suites = ['io/heap', 'io/loop', 'io/policy', 'io/scheduling', 'io/splice', 'io/wakeup',
             'io/workers']
io_sources = files('heap.c', 'loop.c', 'policy.c', 'scheduling.c', 'splice.c', 'wakeup.c',
                   'workers.c')
io_wrapped = ['clock_gettime', 'os_condition_prepare', 'send', 'splice']

if config.get('SOFTRNIC_ASSERTIONS')
  io_suites += 'io/assertions'
  io_sources += files('assertions.c')
endif
if uring_dep.found()
  io_sources += files('ring.c')
  io_wrapped += ['epoll_wait', 'io_uring_submit']
endif

io_link_args = []
foreach name : io_wrapped
  io_link_args += '-Wl,--wrap=' + name
endforeach

io_tests = executable('io-tests', support, io_sources,
  include_directories: '..',
  link_args: io_link_args,
  dependencies: [softrnic_internal_dep, check_dep])

foreach name : io_suites
  test(name, io_tests, args: name, suite: 'core', timeout: 600)
endforeach
if uring_dep.found()
  test('io/ring', io_tests, args: 'io/ring', env: {'SOFTRNIC_IO': 'uring'},
    suite: ['core', 'uring'], timeout: 600)
endif
