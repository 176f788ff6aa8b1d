soak = executable('soak',
  'common.c', 'link.c', 'main.c', 'node.c', 'session.c', 'usage.c', 'work.c', heap_source,
  include_directories: '..',
  c_args: '-DSANITIZED=@0@'.format(get_option('b_sanitize') == 'none' ? 0 : 1),
  link_args: ['-Wl,--wrap=malloc', '-Wl,--wrap=calloc', '-Wl,--wrap=free'],
  dependencies: softrnic_internal_dep)

test('soak on loopback', soak, args: ['3', '--loopback'], suite: 'soak', timeout: 600)
test('soak with packet loss', soak, args: '3', suite: ['soak', 'interop'], timeout: 600)
