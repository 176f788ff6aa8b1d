foreach name : ['send', 'write', 'read', 'terminate']
  test('example ' + name,
    executable(name, name + '.c', 'pair.c', dependencies: softrnic_dep),
    suite: 'examples')
endforeach

example_copy = executable('copy', 'copy.c', dependencies: softrnic_dep)
