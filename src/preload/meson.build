ibverbs_dep = dependency('libibverbs', version: '>= 1.14', required: get_option('preload'))
rdmacm_dep = dependency('librdmacm', version: '>= 1.3', required: get_option('preload'))
have_preload = ibverbs_dep.found() and rdmacm_dep.found()
if not have_preload
  subdir_done()
endif

# It links neither library: the system's copies would then be loaded ahead of a program's own.
preload_deps = [ibverbs_dep.partial_dependency(compile_args: true),
                rdmacm_dep.partial_dependency(compile_args: true),
                cc.find_library('dl', required: false)]
preload_dir = get_option('libdir') / 'softrnic'

# The system's liburing would shadow a program's newer one too, so its archive goes inside.
private_uring = []
if uring_dep.found()
  archive = uring_dep.get_variable(pkgconfig: 'libdir', default_value: '') / 'liburing.a'
  if cc.links('#include <liburing.h>\nint f(void) { return io_uring_queue_init(1, 0, 0); }',
              args: ['-D_GNU_SOURCE', '-shared', '-fPIC', '-Wl,-z,text', archive],
              name: 'liburing.a in a shared library')
    private_uring = [archive, '-Wl,--exclude-libs,liburing.a']
  endif
endif

# Its dlopen() must end in a tail call in every kind of build. A sanitizer calls its sigaction()
# before instrumented code can run.
preload_hooks = static_library('preload-hooks', 'hooks.c', 'signals.c',
  'sysfs/cwd.c', 'sysfs/hook.c', 'sysfs/hooks_change.c', 'sysfs/hooks_list.c', 'sysfs/hooks_name.c',
  'sysfs/hooks_open.c', 'sysfs/hooks_read.c', 'sysfs/hooks_stat.c', 'sysfs/hooks_walk.c',
  c_args: ['-O2', '-foptimize-sibling-calls', '-fno-sanitize=all'],
  include_directories: private_includes,
  dependencies: preload_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true)

preload_library = shared_library('softrnic-preload',
  'exit.c',
  'bypass.c',
  'gid.c',
  'leniency.c',
  'loader.c',
  'nic.c',
  'personality.c',
  'port.c',
  'quirks.c',
  'shield.c',
  'unsupported.c',
  'wait.c',
  'ibverbs/ah.c',
  'ibverbs/async.c',
  'ibverbs/batch.c',
  'ibverbs/buffer.c',
  'ibverbs/context.c',
  'ibverbs/cq.c',
  'ibverbs/cq_ex.c',
  'ibverbs/memory.c',
  'ibverbs/post.c',
  'ibverbs/qp.c',
  'ibverbs/qp_state.c',
  'ibverbs/qp_unreliable.c',
  'ibverbs/query.c',
  'ibverbs/srq.c',
  'ibverbs/transitions.c',
  'ibverbs/unknown.c',
  'rdmacm/addrinfo.c',
  'rdmacm/channel.c',
  'rdmacm/connect.c',
  'rdmacm/endpoint.c',
  'rdmacm/event.c',
  'rdmacm/id.c',
  'rdmacm/loopback_alias.c',
  'rdmacm/roce.c',
  'rdmacm/rsockets.c',
  'rdmacm/stand_in.c',
  'rdmacm/udp.c',
  'sysfs/listing.c',
  'sysfs/path.c',
  'sysfs/stand_in.c',
  'sysfs/tree.c',
  'sysfs/umad.c',
  'sysfs/values.c',
  'sysfs/walk.c',
  dependencies: [softrnic_internal_dep, preload_deps],
  link_whole: preload_hooks,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'preload.map',
              '-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete', private_uring],
  link_depends: 'preload.map',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: preload_dir)

# A program that opens one of the two libraries with dlopen() gets one of these. See loader.c.
preload_fronts = []
foreach name, library : {'ibverbs': ibverbs_dep, 'rdmacm': rdmacm_dep}
  preload_fronts += shared_library('softrnic-' + name, 'front.c',
    dependencies: library,
    link_args: ['-Wl,--no-as-needed', preload_library.full_path()],
    link_depends: preload_library,
    install: true,
    install_dir: preload_dir)
endforeach

config.set('HAVE_RUN', true)
config.set_quoted('PRELOAD_DIR', preload_dir)
config.set_quoted('INSTALL_PREFIX', get_option('prefix'))
cli_sources += files('../cli/run.c', '../cli/supervise.c')
