# The Debian package that `make package` builds. It depends on what the parts in it were linked with.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME weir)
set(CPACK_PACKAGE_CONTACT "The Weir maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Moves data between the programs of an HPC workflow")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The library, its headers, plugins and bindings, and the weir command.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pkg-config, python3, python3-numpy")
set(CPACK_STRIP_FILES ON)
# Otherwise weir.pc would name the folder in which the package is put together.
set(CPACK_SET_DESTDIR ON)
include(CPack)
