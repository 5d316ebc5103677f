/* The version of ADIOS whose interface these headers give. The code behind them is Weir's. */
#ifndef WEIR_ADIOS_VERSION_H
#define WEIR_ADIOS_VERSION_H

#define WEIR_ADIOS1 1

#define ADIOS_VERSION "1.13.1"
#define ADIOS_VERSION_MAJOR 1
#define ADIOS_VERSION_MINOR 13
#define ADIOS_VERSION_PATCH 1
#define ADIOS_VERSION_MAJOR_STRING "1"
#define ADIOS_VERSION_MINOR_STRING "13"
#define ADIOS_VERSION_PATCH_STRING "1"
#define ADIOS_VERSION_BP_FORMAT 3

#define ADIOS_VERSION_GE(major, minor, patch) ((major)*10000 + (minor)*100 + (patch) <= 11301)
#define ADIOS_VERSION_LE(major, minor, patch) ((major)*10000 + (minor)*100 + (patch) >= 11301)

#ifdef __cplusplus
#define WEIR_ADIOS1_API extern "C" __attribute__((visibility("default")))
#else
#define WEIR_ADIOS1_API extern __attribute__((visibility("default")))
#endif

#endif
