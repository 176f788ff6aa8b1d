# libcrypto gives SHA-256: a check of the data that does not rest on the CRC under test.
crypto_dep = dependency('libcrypto', required: get_option('ping'))
config.set('HAVE_SERVE', crypto_dep.found())
if crypto_dep.found()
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
