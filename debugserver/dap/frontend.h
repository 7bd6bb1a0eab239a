/* What the rules of debugging tell the client, and ask of the server. The context is a Target. */
#ifndef MOONSTEP_DAP_FRONTEND_H
#define MOONSTEP_DAP_FRONTEND_H

#include "core/common/debuggee.h"

extern const Frontend dap_frontend;

#endif
