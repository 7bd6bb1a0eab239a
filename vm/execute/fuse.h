/* Chooses what runs each operation at full speed: a trap, a fusion, or its plain handler. */
#ifndef MOONSTEP_EXECUTE_FUSE_H
#define MOONSTEP_EXECUTE_FUSE_H

#include "object/prototype.h"

void fuse_choose_handlers(Prototype *prototype);

#endif
