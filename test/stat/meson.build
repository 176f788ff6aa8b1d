stat_env = {
  'SOFTRNIC': softrnic_cli.full_path(),
  'PYTHONDONTWRITEBYTECODE': '1',
}
stat_suites = ['connections', 'datagrams', 'process', 'queues']
stat_sources = files('command.c')
foreach name : stat_suites
  stat_sources += files(name + '.c')
endforeach
stat_tests = executable('stat-tests', support, stat_sources,
  include_directories: '..',
  dependencies: [softrnic_internal_dep, check_dep])

foreach name : stat_suites
  test('stat/' + name, stat_tests, args: 'stat/' + name,
    env: stat_env, depends: softrnic_cli, suite: 'cli', timeout: 600)
endforeach

if config.get('HAVE_SERVE')
  stat_classes = {'command': ['Listing', 'Watch', 'Distrust'], 'between users': ['Users']}
  # The sanitizers themselves need /proc.
  if get_option('b_sanitize') == 'none'
    stat_classes += {'without proc': ['NoProc']}
  endif
  foreach name, classes : stat_classes
    test('stat ' + name, find_program('python3'), args: [files('test_command.py'), '-v', classes],
      env: stat_env, depends: softrnic_cli, suite: 'cli', timeout: 240)
  endforeach
endif
