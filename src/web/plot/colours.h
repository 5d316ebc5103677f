/* Colour maps. The page has the same, by the same names, in web/src/plot/colours.ts. */
#ifndef WEIR_WEB_PLOT_COLOURS_H
#define WEIR_WEB_PLOT_COLOURS_H

#include <stdint.h>

#define COLOUR_MAPS "viridis|inferno|cividis|turbo|blue-red|gray"
enum { MAP_VIRIDIS, MAP_INFERNO, MAP_CIVIDIS, MAP_TURBO, MAP_BLUE_RED, MAP_GRAY };

/* As 0xRRGGBB, for a share from 0 to 1. For NaN it is a colour that the map lacks. */
uint32_t colour_of(int map, double share);

#endif
