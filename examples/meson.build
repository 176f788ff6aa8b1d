foreach name : ['send', 'write', 'read', 'terminate']
  test('example ' + name,
    executable(name, name + '.c', 'pair.c', dependencies: softrnic_dep),
    suite: 'examples')
endforeach
