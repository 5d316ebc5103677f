weir_tests(net)
add_dependencies(net_tap weir-transport-tap)
add_dependencies(net_tls weir-transport-tap)
add_dependencies(net_datagrams weir-transport-tap)
