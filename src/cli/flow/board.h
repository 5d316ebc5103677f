/* A run's state on standard error: a table that is redrawn on a terminal, and otherwise lines. */
#ifndef WEIR_CLI_FLOW_BOARD_H
#define WEIR_CLI_FLOW_BOARD_H

#include <weir/flow.h>

typedef struct board {
    const weir_workflow_t *workflow;
    bool quiet, live, has_begun;
    int lines;             /* on the screen */
    unsigned char *phases; /* of each module, as last told */
    double told;           /* when the totals last were */
} board_t;

void board_open(board_t *board, const weir_workflow_t *workflow, bool quiet);
void board_update(board_t *board, const weir_run_status_t *status);
/* Makes way for a message, until the next update. */
void board_erase(board_t *board);
void board_close(board_t *board);

#endif
