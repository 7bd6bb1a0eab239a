/* Words for the end of a run that was not a clean one, since editors show no exit code. */
#ifndef MOONSTEP_ADAPTER_ENDING_H
#define MOONSTEP_ADAPTER_ENDING_H

#include "dap/message.h"

/* Each gives an `output` event. `reason` may be NULL. */
cJSON *ending_exit_event(int code);
cJSON *ending_loss_event(const char *reason);

#endif
