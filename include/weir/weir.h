/* All of libweir. MPI programs add <weir/mpi.h>. */
#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

#include <weir/array.h>
#include <weir/base.h>
#include <weir/compute.h>
#include <weir/dir.h>
#include <weir/mesh.h>
#include <weir/net.h>
#include <weir/parts.h>
#include <weir/pipeline.h>
#include <weir/query.h>
#include <weir/rpc.h>
#include <weir/steering.h>
#include <weir/store.h>
#include <weir/transform.h>
#include <weir/tuples.h>

#endif
