/* The syntax that expanding and folding share. */
#ifndef WEIR_LAUNCH_HOSTS_H
#define WEIR_LAUNCH_HOSTS_H

#include <weir/launch.h>

#include "base/support.h"

#define DIGITS "0123456789"
#define LIST_MARKS ",[]*" BLANKS

enum { MOST_DIGITS = 18 }; /* in a number within brackets */

#endif
