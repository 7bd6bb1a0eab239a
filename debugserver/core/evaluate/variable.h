/* What a name means in a frame: Lua's rules of scope, applied from outside the function.
 *
 * Only the OS thread that is running the state may call these. They work on the spare coroutine,
 * in protected mode.
 */
#ifndef MOONSTEP_CORE_EVALUATE_VARIABLE_H
#define MOONSTEP_CORE_EVALUATE_VARIABLE_H

#include "core/common/debuggee.h"
#include "core/stack/activation.h"

typedef enum VariableKind {
    VARIABLE_GLOBAL,
    VARIABLE_LOCAL,
    VARIABLE_UPVALUE,
    VARIABLE_UNREACHABLE, /* The source declares it, but no live frame holds it. */
} VariableKind;

typedef struct Variable {
    VariableKind kind;
    int index;
    bool is_outer;     /* The function does not capture it, so `holder` is an enclosing one. */
    Activation holder; /* The frame of the local, or of the function with the upvalue. */
} Variable;

Variable variable_find(const Debuggee *debuggee, Activation *activation, const char *name);

/* Its two steps, which read no source: in the frame's own function, and in live enclosing ones.
 * The first gives a global, and the second an unreachable variable, if there is none. */
Variable variable_find_own(Activation *activation, lua_State *thread, const char *name);
Variable variable_find_outer(Activation *activation, lua_State *thread, const char *name);

/* For all but globals. They raise for an unreachable variable. */
void variable_push(Variable *variable, lua_State *thread, const char *name);
void variable_set(Variable *variable, lua_State *thread, const char *name);

/* Pushes the value in which the frame looks up its globals. */
void variable_push_environment(const Debuggee *debuggee, Activation *activation);

#endif
