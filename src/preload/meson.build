ibverbs_dep = dependency('libibverbs', version: '>= 1.14', required: get_option('preload'))
rdmacm_dep = dependency('librdmacm', version: '>= 1.3', required: get_option('preload'))
have_preload = ibverbs_dep.found() and rdmacm_dep.found()
if not have_preload
  subdir_done()
endif

preload_deps = [ibverbs_dep, rdmacm_dep, cc.find_library('dl', required: false)]
preload_dir = get_option('libdir') / 'softrnic'

# Its dlopen() must end in a tail call in every kind of build.
preload_hooks = static_library('preload-hooks', 'hooks.c',
  c_args: ['-O2', '-foptimize-sibling-calls', '-fno-sanitize=all'],
  include_directories: private_includes,
  dependencies: preload_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true)

# The system's two libraries stay loaded behind it, for rsockets and the string helpers.
preload_library = shared_library('softrnic-preload',
  'gid.c',
  'nic.c',
  'personality.c',
  'quirks.c',
  'shield.c',
  'unsupported.c',
  'wait.c',
  'ibverbs/async.c',
  'ibverbs/batch.c',
  'ibverbs/context.c',
  'ibverbs/cq.c',
  'ibverbs/cq_ex.c',
  'ibverbs/memory.c',
  'ibverbs/post.c',
  'ibverbs/qp.c',
  'ibverbs/qp_state.c',
  'ibverbs/query.c',
  'ibverbs/srq.c',
  'rdmacm/addrinfo.c',
  'rdmacm/channel.c',
  'rdmacm/connect.c',
  'rdmacm/endpoint.c',
  'rdmacm/event.c',
  'rdmacm/id.c',
  dependencies: [softrnic_internal_dep, preload_deps],
  link_whole: preload_hooks,
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'preload.map',
              '-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete', '-Wl,--no-as-needed'],
  link_depends: 'preload.map',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: preload_dir)

config.set('HAVE_RUN', true)
config.set_quoted('PRELOAD_DIR', preload_dir)
config.set_quoted('INSTALL_PREFIX', get_option('prefix'))
cli_sources += files('../cli/run.c')
