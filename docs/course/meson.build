course_lab = executable('lab', 'lab.c', '../../examples/pair.c',
  include_directories: '../../examples',
  dependencies: [softrnic_dep, dependency('threads')])
