/* What Lua's debug library gives, for a client's script. The rules of inspector.h apply. */
#ifndef MOONSTEP_CORE_INSPECT_DEBUG_LIBRARY_H
#define MOONSTEP_CORE_INSPECT_DEBUG_LIBRARY_H

#include "core/inspect/inspector.h"

/* A function, by a reference or an expression, or else a frame, by its id or its level. */
typedef struct Subject {
    int reference;
    const char *expression;
    int frame_id;  /* May be NO_FRAME. */
    int level;     /* Of the running coroutine, from 1, or else of the next one, from 0. */
    int coroutine; /* A reference, or 0. */
    ValueFormat format;
} Subject;

typedef struct FunctionInfo {
    bool exists;
    const int *lines; /* Those with code, in order. NULL unless they were asked for and known. */
    size_t line_count;
} FunctionInfo;

/* Visits the fields that debug.getinfo gives. NULL letters mean all but "L". */
FunctionInfo debug_get_info(Inspector *inspector, const Subject *subject, const char *letters,
                            void (*visit)(void *context, const char *name, const ExactValue *value),
                            void *context);

/* A local or an upvalue. In a query, a name comes before an index. */
typedef struct DebugVariable {
    const char *name; /* In a result, NULL when there is no such variable. */
    int index;
    ExactValue value; /* For setting, in a query; after getting, in a result. */
    bool is_dropped;  /* In a query, a local may be optimized away. In a result, it has no value. */
} DebugVariable;

typedef DebugVariable DebugAccess(Inspector *inspector, const Subject *subject,
                                  DebugVariable query);

DebugAccess debug_get_local, debug_set_local, debug_get_upvalue, debug_set_upvalue;

ExactValue debug_traceback(Inspector *inspector, const Subject *subject, const char *message);

#endif
