# libcrypto gives SHA-256: a check of the data that does not rest on the CRC under test.
crypto_dep = dependency('libcrypto', required: get_option('ping'))
have_verbs = import('fs').exists('../verbs/qp.c')
config.set('HAVE_SERVE', crypto_dep.found() and have_verbs)
if crypto_dep.found() and have_verbs
  cli_sources += files(
    'info.c',
    'ping.c',
    'process.c',
    'rping.c',
    'serve.c',
    'serve_client.c',
    'serve_memory.c',
  )
  cli_deps += crypto_dep
endif
