jansson_dep = dependency('jansson', version: '>= 2.11', required: get_option('report'))
if not jansson_dep.found()
  subdir_done()
endif

cli_deps += declare_dependency(dependencies: jansson_dep,
  link_with: static_library('conform-report', dependencies: jansson_dep, sources: files(
    # From files to results
    'runs.c', 'fields.c', 'merge.c', 'compare.c', 'coverage.c', 'topics.c',
    # From results to the user
    'command.c', 'escape.c', 'page.c', 'page_evidence.c', 'page_style.c', 'summary.c',
  )))
cli_sources += files('../../src/cli/report.c')
config.set('HAVE_REPORT', 1)
