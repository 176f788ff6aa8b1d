if not have_preload or not config.get('HAVE_DECODE', false)
  subdir_done()
endif

nvme_relay = executable('nvme-relay', 'nvme_relay.c',
  dependencies: [softrnic_dep, dependency('threads')])

# The first run builds the guest's kernel and nfs-ganesha.
test('storage against siw', files('siw.sh'), args: meson.project_build_root(),
  depends: [nvme_relay, preload_library, softrnic_cli],
  suite: 'interop', is_parallel: false, timeout: 2400)
