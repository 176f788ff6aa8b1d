# port_space.c is among the core's suites. These tests use the helpers of test/cli.
if not config.get('HAVE_SERVE')
  subdir_done()
endif

dial = executable('dial', 'dial.c', dependencies: softrnic_dep)
portmap_env = cli_env + {
  'DIAL': dial.full_path(),
  'PYTHONPATH': meson.project_source_root() / 'test/cli',
}

foreach name : ['dialler', 'responder']
  test('portmap ' + name, python, args: [files('test_' + name + '.py'), '-v'],
    env: portmap_env, depends: [softrnic_cli, dial], suite: 'cli', timeout: 240)
endforeach

test('portmap programs', python, args: [files('test_programs.py'), '-v'],
  env: portmap_env, depends: softrnic_cli, suite: 'interop', timeout: 240)
test('portmap iwpmd', files('iwpmd.sh'),
  env: cli_env, depends: softrnic_cli, suite: 'interop', timeout: 900, is_parallel: false)
