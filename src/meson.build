isal_dep = dependency('libisal', required: get_option('isal'))
config.set('HAVE_ISAL', isal_dep.found())
library_deps = [dependency('liburing', version: '>= 2.0'), dependency('threads'), isal_dep]

library_sources = files(
  'util/hash.c',
  'util/ring.c',
  'mpa/crc32c.c',
  'mpa/deframer.c',
  'mpa/framer.c',
  'mpa/negotiate.c',
  'mpa/startup.c',
  'ddp/buffer.c',
  'ddp/header.c',
  'ddp/segmenter.c',
  'ddp/stag.c',
  'ddp/tagged.c',
  'ddp/untagged.c',
  'ddp/window.c',
  'rdmap/atomic.c',
  'rdmap/blame.c',
  'rdmap/completion.c',
  'rdmap/delivery.c',
  'rdmap/explain.c',
  'rdmap/header.c',
  'rdmap/operations.c',
  'rdmap/receive.c',
  'rdmap/requester.c',
  'rdmap/responder.c',
  'rdmap/stream.c',
  'rdmap/terminate.c',
  'rdmap/transmit.c',
  'io/address.c',
  'io/burst.c',
  'io/engine_epoll.c',
  'io/engine_uring.c',
  'io/fork.c',
  'io/listener.c',
  'io/lock.c',
  'io/loop.c',
  'io/mapping.c',
  'io/pool.c',
  'io/socket.c',
  'io/stream.c',
  'io/tap.c',
  'io/thread.c',
  'io/timer.c',
  'io/transfer.c',
  'verbs/address.c',
  'verbs/channel.c',
  'verbs/connection.c',
  'verbs/cq.c',
  'verbs/cq_delay.c',
  'verbs/device.c',
  'verbs/error.c',
  'verbs/fault.c',
  'verbs/fault_id.c',
  'verbs/fault_spec.c',
  'verbs/id.c',
  'verbs/initiator.c',
  'verbs/listener.c',
  'verbs/loan.c',
  'verbs/mr.c',
  'verbs/mw.c',
  'verbs/pd.c',
  'verbs/portability.c',
  'verbs/post.c',
  'verbs/qp.c',
  'verbs/rally.c',
  'verbs/responder.c',
  'verbs/settings.c',
  'verbs/srq.c',
  'verbs/startup.c',
  'verbs/terminate.c',
  'verbs/version.c',
)
subdir('trace')

softrnic_static = static_library('softrnic', library_sources,
  include_directories: private_includes,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true,
  install: true)

softrnic_shared = shared_library('softrnic',
  link_whole: softrnic_static,
  dependencies: library_deps,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'softrnic.map',
  link_depends: 'softrnic.map',
  version: meson.project_version(),
  install: true)

# The public API, as a program sees it.
softrnic_dep = declare_dependency(link_with: softrnic_shared, include_directories: public_includes)
meson.override_dependency('softrnic', softrnic_dep)

# The static library and the private headers, for the project's own programs.
softrnic_internal_dep = declare_dependency(
  link_with: softrnic_static,
  include_directories: private_includes,
  dependencies: library_deps)

install_subdir('../include/softrnic', install_dir: get_option('includedir'))
import('pkgconfig').generate(softrnic_shared, description: 'An iWARP RNIC in software')
