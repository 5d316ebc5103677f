/* What base offers the other layers beyond <weir/base.h>. None of it is exported, so none of it is
 * bound by the promise of compatibility. Above libweir there is only what weir_support holds. */
#ifndef WEIR_BASE_SUPPORT_H
#define WEIR_BASE_SUPPORT_H

#include <weir/base.h>

#include "base/clock.h"
#include "base/convert.h"
#include "base/copy.h"
#include "base/group.h"
#include "base/ini.h"
#include "base/io.h"
#include "base/kernel.h"
#include "base/log.h"
#include "base/lustre.h"
#include "base/memory.h"
#include "base/names.h"
#include "base/options.h"
#include "base/partner.h"
#include "base/path.h"
#include "base/plugin.h"
#include "base/print.h"
#include "base/runs.h"
#include "base/scan.h"
#include "base/sized.h"
#include "base/status.h"
#include "base/strided.h"
#include "base/text.h"
#include "base/words.h"

#endif
