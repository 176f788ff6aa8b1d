# The C suites here are among the core's.
if not config.get('HAVE_SERVE') or not is_variable('decode_dep')
  subdir_done()
endif

echo = executable('echo', 'echo.c', dependencies: softrnic_dep)
test('datagram format', python, args: [files('test_format.py'), '-v'],
  env: cli_env + {'ECHO': echo.full_path()}, depends: [softrnic_cli, echo], suite: 'cli',
  timeout: 240)
