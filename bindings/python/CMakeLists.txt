# The package is plain Python. It finds libweir three folders up, in the build folder as under a
# prefix. pip takes it as it is, and puts the library inside it: see pyproject.toml.
if(SKBUILD)
  return()
endif()

set(site python3/dist-packages)
set(built ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${site})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} weir/*.py weir/py.typed)
foreach(file ${files})
  configure_file(${file} ${built}/${file} COPYONLY)
endforeach()

# xarray finds its engines in these.
set(about weir-${PROJECT_VERSION}.dist-info)
file(WRITE ${built}/${about}/METADATA
     "Metadata-Version: 2.1\nName: weir\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${built}/${about}/entry_points.txt "[xarray.backends]\nweir = weir.datasets:Backend\n")

install(DIRECTORY ${built}/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/${site} PATTERN __pycache__ EXCLUDE)
