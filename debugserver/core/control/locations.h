/* Where in a document a breakpoint can go. For the OS thread that is running the state. */
#ifndef MOONSTEP_CORE_CONTROL_LOCATIONS_H
#define MOONSTEP_CORE_CONTROL_LOCATIONS_H

#include "core/common/debuggee.h"

/* The loaded chunks that hold a document. The caller frees the array. */
CodeIndex locations_find_units(const Debuggee *debuggee, DocumentId document);

/* Tells the sources on which lines a unit has code, if they need that to know its file. */
void locations_report_lines(const Debuggee *debuggee, const Unit *unit);

typedef ARRAY(SourcePosition) SourcePositions;

/* The places from `first` to `last`, in order. A line comes with column 0 only where no statement
 * on it has a column. The caller frees the array. */
SourcePositions locations_find(const Debuggee *debuggee, DocumentId document, SourcePosition first,
                               SourcePosition last);

#endif
