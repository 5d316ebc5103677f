pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC PkgConfig::cmocka)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               BUILD_DIR="${PROJECT_BINARY_DIR}")

# Makes a test of each test_*.c in the calling folder, and one labelled `full`, which only
# `make test-full` runs, of each full_*.c. The folder's other C files are shared among them.
# They link the library's objects, and so can reach what it does not export.
function(weir_tests prefix)
  file(GLOB programs CONFIGURE_DEPENDS test_*.c full_*.c)
  file(GLOB shared CONFIGURE_DEPENDS *.c)
  list(REMOVE_ITEM shared ${programs} "")
  set(libraries test_support weir_objects ${ARGN})
  if(shared)
    add_library(${prefix}_shared STATIC ${shared})
    target_link_libraries(${prefix}_shared PRIVATE test_support ${ARGN})
    target_include_directories(${prefix}_shared PRIVATE ${PROJECT_SOURCE_DIR}/src)
    list(PREPEND libraries ${prefix}_shared)
  endif()
  foreach(source ${programs})
    get_filename_component(file ${source} NAME_WE)
    string(REGEX REPLACE "^test_" "" name ${file})
    set(name ${prefix}_${name})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${libraries})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES
      TIMEOUT 300 ENVIRONMENT WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
    if(file MATCHES "^full_")
      set_tests_properties(${name} PROPERTIES LABELS full TIMEOUT 1200 RUN_SERIAL ON)
    endif()
  endforeach()
endfunction()

# For a test that includes support/allocations.h.
function(weir_wrap_allocations test)
  target_link_options(${test} PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup)
endfunction()

# The system's own Python comes first, since that is where its packages put pytest.
find_program(WEIR_PYTHON python3 HINTS /usr/bin REQUIRED)

# The same for each test_*.py and full_*.py, which pytest runs with the fixtures of conftest.py.
function(weir_pytests prefix)
  file(GLOB modules CONFIGURE_DEPENDS test_*.py full_*.py)
  set(environment WEIR_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1)
  foreach(module ${modules})
    get_filename_component(file ${module} NAME_WE)
    string(REGEX REPLACE "^test_" "" name ${file})
    set(name ${prefix}_${name})
    add_test(NAME ${name} COMMAND ${WEIR_PYTHON} -m pytest -q ${module})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
    if(file MATCHES "^full_")
      set_tests_properties(${name} PROPERTIES LABELS full TIMEOUT 1200 RUN_SERIAL ON)
    endif()
  endforeach()
endfunction()

# Runs each test program again, as NAME_under_shim, on a simulated shared file system: see
# shim/shim.h. $UNDER_SHIM is set there.
function(weir_test_under_shim)
  foreach(target ${ARGN})
    add_dependencies(${target} shared_fs_shim)
    add_test(NAME ${target}_under_shim COMMAND ${target})
    set(environment UNDER_SHIM=1 LD_PRELOAD=$<TARGET_FILE:shared_fs_shim>
                    WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
    set_tests_properties(${target}_under_shim PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
  endforeach()
endfunction()

# Runs each of a folder's test programs again, as PREFIX_full_NAME, with $WEIR_TEST_FULL set: for
# the further rounds and settings that `make test` leaves out.
function(weir_test_in_full prefix)
  foreach(name ${ARGN})
    add_test(NAME ${prefix}_full_${name} COMMAND ${prefix}_${name})
    set(environment WEIR_TEST_FULL=1 WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
    set_tests_properties(${prefix}_full_${name} PROPERTIES LABELS full TIMEOUT 1200
                                                           ENVIRONMENT "${environment}")
  endforeach()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

# What `make test-threads` builds.
add_custom_target(threaded_tests)
add_dependencies(threaded_tests file_codecs)
if(TARGET overlay_streams)
  add_dependencies(threaded_tests overlay_streams)
endif()
foreach(folder net rpc dir stream)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  add_dependencies(threaded_tests ${targets})
endforeach()
