if(NOT TARGET weir-monitor)
  return()
endif()

# The core goes into programs that have no sanitizer's runtime, or load it later, so there it is
# built without one.
file(GLOB core CONFIGURE_DEPENDS core/*.c)
add_library(weir_tier_client OBJECT ${core} ../base/path.c)
file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
add_library(weir_tier_preload MODULE ${sources} $<TARGET_OBJECTS:weir_tier_client>)
foreach(target weir_tier_client weir_tier_preload)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src
                                               ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${target} PRIVATE -fno-sanitize=all -O2 -foptimize-sibling-calls)
endforeach()
target_link_libraries(weir_tier_preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(weir_tier_preload PRIVATE -fno-sanitize=all)
set_target_properties(weir_tier_preload PROPERTIES
  PREFIX "" OUTPUT_NAME preload LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir/tier)
install(TARGETS weir_tier_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir/tier)

weir_plugin(tier-files files.c $<TARGET_OBJECTS:weir_tier_client>)
target_include_directories(weir-tier-files PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weir-tier-files PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS service/*.c)
weir_layer(tier DESCRIPTION "Fast storage in front of a slow file system"
           SOURCES ${sources} core/journal.c core/move.c core/node.c ON monitor overlay launch)
add_dependencies(weir-tier weir_tier_preload weir-tier-files)
weir_unit(weir-tier@.service)
