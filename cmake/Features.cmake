# The optional parts of Weir, and the list of them that ends a configuration.

# Notes whether an optional part is built. `package` is what Debian calls the library it needs.
function(weir_feature name found package)
  if(found)
    set_property(GLOBAL APPEND PROPERTY WEIR_FEATURES "${name}: yes")
  else()
    set_property(GLOBAL APPEND PROPERTY WEIR_FEATURES "${name}: no (install ${package})")
  endif()
endfunction()

function(weir_list_features)
  get_property(features GLOBAL PROPERTY WEIR_FEATURES)
  message(STATUS "Weir ${PROJECT_VERSION}, optional parts:")
  foreach(feature ${features})
    message(STATUS "  ${feature}")
  endforeach()
endfunction()
