# Someone else's project. scripts/check-release puts softrnic in its subprojects/.
project('parent', 'c')

softrnic = dependency('softrnic', fallback: 'softrnic')
test('read', executable('read', 'read.c', 'pair.c', dependencies: softrnic))
test('command', find_program('softrnic'), args: '--version')
