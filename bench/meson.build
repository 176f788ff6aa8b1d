bench_measure = executable('measure',
  'bandwidth.c', 'harness.c', 'latency.c', 'measure.c', 'node.c', 'scale.c', 'tcp.c',
  'threads.c',
  include_directories: private_includes,
  dependencies: [softrnic_dep, dependency('threads')])

bench_programs = [bench_measure]
if have_preload
  bench_programs += [softrnic_cli, preload_library,
    executable('paths', 'paths.c'),
    executable('many-qps', 'many_qps.c', dependencies: [ibverbs_dep, dependency('threads')])]
endif

# Whether each native measurement works at all. Its figures are not judged.
test('benchmark', files('run'),
  args: ['--native', '--rounds', '1', '--seconds', '0.02', '--scale', '100', '*'],
  env: {'BENCH_BUILD': meson.project_build_root()},
  depends: bench_programs,
  is_parallel: false,
  suite: 'interop',
  timeout: 300)
