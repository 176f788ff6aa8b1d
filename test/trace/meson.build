test('trace file',
  executable('test_trace', 'test_trace.c', dependencies: [softrnic_internal_dep, check_dep]),
  suite: 'trace', timeout: 240)
