foreach name : ['send', 'write', 'read', 'terminate']
  test('example ' + name,
    executable(name, name + '.c', 'pair.c', dependencies: softrnic_dep),
    env: {'SOFTRNIC_STRICT': '1'}, suite: 'examples')
endforeach

example_copy = executable('copy', 'copy.c', dependencies: softrnic_dep)

install_data('copy.c', 'pair.c', 'pair.h', 'read.c', 'send.c', 'terminate.c', 'write.c',
  install_dir: get_option('datadir') / 'doc/softrnic/examples')
install_data('verilog/mpa_receiver.v', 'verilog/testbench.v',
  install_dir: get_option('datadir') / 'doc/softrnic/examples/verilog')
