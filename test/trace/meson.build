test('trace file',
  executable('test_trace', 'test_trace.c', dependencies: [softrnic_internal_dep, check_dep]),
  suite: 'trace', timeout: 240)

trace_env = {
  'SOFTRNIC': softrnic_cli.full_path(),
  'PYTHONPATH': ':'.join(meson.project_source_root() / 'test/decode',
    meson.project_source_root() / 'test/cli'),
  'PYTHONDONTWRITEBYTECODE': '1',
}

foreach name, needs : {'commands': 'HAVE_SERVE', 'perftest': 'HAVE_RUN'}
  if config.get('HAVE_DECODE', false) and config.get(needs, false)
    test('trace ' + name, find_program('python3'), args: [files('test_' + name + '.py'), '-v'],
      env: trace_env, depends: softrnic_cli, suite: 'interop', timeout: 300)
  endif
endforeach
