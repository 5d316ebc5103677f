# Each fuzz_NAME.c is a libFuzzer target, with its first inputs in corpus/NAME/. `make fuzz` builds
# them with clang and WEIR_FUZZ; otherwise each is a test that replays its corpus.
add_custom_target(fuzzers)
add_library(fuzz_shared STATIC fence.c seal.c)
target_link_libraries(fuzz_shared PRIVATE test_support PkgConfig::libxxhash)
# --wrap also redirects the calls of a shared libweir.
set_target_properties(fuzz_shared PROPERTIES C_VISIBILITY_PRESET default)

# The target defines __wrap_FUNCTION for each that it REPLACES. It links libweir's objects,
# unless a CORE is given.
function(weir_fuzz_target name)
  cmake_parse_arguments(fuzz "" "CORE" "LIBRARIES;REPLACES" CORE weir_objects ${ARGN})
  set(target fuzz_${name})
  add_executable(${target} ${target}.c)
  target_link_libraries(${target} PRIVATE fuzz_shared ${fuzz_LIBRARIES} test_support ${fuzz_CORE})
  foreach(function access dlopen lstat open opendir realpath stat ${fuzz_REPLACES})
    target_link_options(${target} PRIVATE LINKER:--wrap=${function})
  endforeach()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(fuzzers ${target})
  if(WEIR_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${target} PRIVATE replay.c)
    add_test(NAME ${target} COMMAND ${target} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
    set_tests_properties(${target} PROPERTIES TIMEOUT 300)
  endif()
endfunction()

weir_fuzz_target(wire LIBRARIES net_shared REPLACES sendmsg)
weir_fuzz_target(bp LIBRARIES bp_shared)
weir_fuzz_target(directory)
weir_fuzz_target(locations)
weir_fuzz_target(expression LIBRARIES expression_objects)

if(TARGET weir-codec-zfp)
  weir_fuzz_target(file LIBRARIES file_shared REPLACES kernel_checksum kernel_pass io_random)
  add_dependencies(fuzz_file weir-codec-zfp)
endif()

if(TARGET weir-tier)
  weir_fuzz_target(lustre LIBRARIES weir_monitor_objects weir_overlay_objects)
  add_library(weir_tier_parts STATIC $<TARGET_OBJECTS:weir_tier_objects>)
  weir_fuzz_target(tier CORE Weir::weir LIBRARIES weir_tier_parts weir_support)
endif()

if(TARGET weir-flow)
  weir_fuzz_target(workflow LIBRARIES weir_flow_objects REPLACES note_uses)
  weir_fuzz_target(spool LIBRARIES weir_flow_objects REPLACES clerk_put clerk_is_full)
  weir_fuzz_target(run LIBRARIES weir_flow_objects REPLACES
    tether_endpoint tether_attach tether_stop strays_kill weir_launch_cancel weir_contact_publish
    recorder_open recorder_started recorder_ended recorder_skipped recorder_event recorder_collect
    replace_file)
endif()
