/* Turns the Lua values of one response into views. The rules of inspector.h apply. */
#ifndef MOONSTEP_CORE_INSPECT_PRESENTER_H
#define MOONSTEP_CORE_INSPECT_PRESENTER_H

#include "core/evaluate/preview.h"
#include "core/inspect/child.h"

typedef struct Presenter {
    Inspector *inspector;
    Preview preview;
    bool is_exact;
} Presenter;

Presenter presenter_create(Inspector *inspector, ValueFormat format);

/* The value at `index`. `handle` serves for its children. */
ValueView present_value(Presenter *presenter, Handle handle, int index);

void present_child(Presenter *presenter, Listing *listing, int position, ChildVisitor *visit,
                   void *context);

/* Its text is kept in `scratch`, and a string's bytes stay on the stack. */
ExactValue present_exact(Presenter *presenter, Scratch scratch, int index);

#endif
