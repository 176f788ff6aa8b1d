# scripts/fuzz builds these with libFuzzer. Any other build runs each on its seeds, as a test.
with_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')

fuzz_targets = {
  'startup': [['startup.c'], softrnic_internal_dep],
  'receive': [['receive.c', 'holes.c', 'memory.c', 'peer.c', 'program.c'], softrnic_internal_dep],
  'portmap': [['portmap.c'], softrnic_internal_dep],
  'datagram': [['datagram.c'], softrnic_internal_dep],
  'sidr': [['sidr.c'], softrnic_internal_dep],
  'shm': [['shm.c'], softrnic_internal_dep],
  'settings': [['settings.c'], softrnic_internal_dep],
}
if is_variable('decode_dep')
  fuzz_targets += {'capture': [['capture.c', 'json_syntax.c'], decode_dep]}
endif

foreach name, parts : fuzz_targets
  fuzzer = executable('fuzz-' + name, parts[0], with_libfuzzer ? [] : 'replay.c',
    # Only the product's branches are to guide the search.
    c_args: with_libfuzzer ? '-fno-sanitize=fuzzer-no-link' : [],
    link_args: with_libfuzzer ? '-fsanitize=fuzzer' : [],
    dependencies: parts[1])
  test('fuzz/' + name, find_program('seeds.py'),
    args: [name, meson.current_build_dir() / 'seeds-' + name, fuzzer],
    suite: 'fuzz', timeout: 120)
endforeach
