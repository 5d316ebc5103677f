# The page's tests are in web/tests, beside the packages that they use.
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/tests/test_*.js
                                    ${PROJECT_SOURCE_DIR}/web/tests/full_*.js)
foreach(module ${modules})
  get_filename_component(file ${module} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${file})
  add_test(NAME page_${name} COMMAND node ${module})
  set_tests_properties(page_${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 RESOURCE_LOCK chromium
    ENVIRONMENT "WEIR_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHON=${WEIR_PYTHON}")
  if(file MATCHES "^full_")
    set_tests_properties(page_${name} PROPERTIES LABELS full TIMEOUT 1200 RUN_SERIAL ON)
  endif()
endforeach()

weir_pytests(page)
