weir_tests(net)
add_dependencies(net_tap weir-transport-tap)
