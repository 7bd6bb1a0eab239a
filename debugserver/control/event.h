/* Decides whether an event of the engine stops the program. For the state's OS thread. */
#ifndef MOONSTEP_CONTROL_EVENT_H
#define MOONSTEP_CONTROL_EVENT_H

#include "session/stop.h"

void event_deliver(Target *target, const Event *event);

#endif
