/* The numbers of the format in which readers and writers report to a workflow's runner. Programs do
 * not need this header. docs/formats/provenance.md describes the records. */
#ifndef WEIR_SPOOL_H
#define WEIR_SPOOL_H

#define WEIR_SPOOL_FOLDER "reports" /* within a run's */

/* In the folder that stands in for a run's, at the far end of a tunnel. */
#define WEIR_SPOOL_TUNNEL "tunnel" /* a contact file */
#define WEIR_SPOOL_CONFIG "weir.ini"

#define WEIR_SPOOL_CALL "report"
#define WEIR_SPOOL_MAGIC "WEIRSPL\n"

enum {
    WEIR_SPOOL_VERSION = 1,
    WEIR_SPOOL_FRAME = 12,       /* bytes of a frame's size and checksum */
    WEIR_SPOOL_PART = 256 << 10, /* the most bytes in one call */
    WEIR_SPOOL_VALUE = 4096,     /* the most bytes of an attribute's value */
    WEIR_SPOOL_RANGES = 16384    /* the most ranges in a record of ranks */
};

typedef enum weir_spool_record {
    WEIR_SPOOL_HELLO = 1,
    WEIR_SPOOL_PLACE = 2,
    WEIR_SPOOL_NAME = 3,
    WEIR_SPOOL_SHAPE = 4,
    WEIR_SPOOL_STEP = 5,
    WEIR_SPOOL_VISIBLE = 6,
    WEIR_SPOOL_ENTER = 7,
    WEIR_SPOOL_READ = 8,
    WEIR_SPOOL_UNREAD = 9,
    WEIR_SPOOL_CLOSE = 10,
    WEIR_SPOOL_END = 11,
    WEIR_SPOOL_DESTINATIONS = 12,
    WEIR_SPOOL_ATTRIBUTE = 13,
    WEIR_SPOOL_RANKS = 14
} weir_spool_record_t;

#endif
