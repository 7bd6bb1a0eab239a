/* Where each kind of breakpoint lands in the loaded code. These add its traps, and report to it.
 *
 * Only the OS thread that is running the state may call them.
 */
#ifndef MOONSTEP_CORE_CONTROL_PLACEMENT_H
#define MOONSTEP_CORE_CONTROL_PLACEMENT_H

#include "core/control/binding.h"

/* For a function breakpoint, or a source breakpoint whose document the unit holds. */
void placement_in_unit(Bindings *bindings, Binding *binding, Unit *unit);

/* For any breakpoint that has no document. */
void placement_in_state(Bindings *bindings, Binding *binding);

#endif
