/* What an instruction does, as far as that shows where a statement ends. For any thread. */
#ifndef MOONSTEP_ENGINE_COMPAT_EFFECT_H
#define MOONSTEP_ENGINE_COMPAT_EFFECT_H

#include <stddef.h>
#include <stdint.h>

typedef enum EffectKind {
    EFFECT_VALUE, /* It puts a value in its register. */
    EFFECT_CONSTRUCTOR,
    EFFECT_CLOSURE,
    EFFECT_FIELD, /* It stores to the table in its register. */
    EFFECT_FINAL, /* Any other store, or a call for no results. */
    EFFECT_RETURN,
    EFFECT_PREFIX,  /* It is never the last of its statement. */
    EFFECT_SUFFIX,  /* It only completes the instruction before it. */
    EFFECT_NEUTRAL, /* It neither starts a statement nor ends one. */
    EFFECT_TEST,    /* Both tests decide on the jump after them, and the second keeps the value. */
    EFFECT_COPYING_TEST,
    EFFECT_JUMP,
    EFFECT_NUMERIC_LOOP,
    EFFECT_ITERATOR_CALL, /* The jump of a generic `for` comes next. */
} EffectKind;

typedef struct Effect {
    EffectKind kind;
    int slot;      /* Its register, from 0. */
    size_t target; /* Of a jump or a loop. A wild one is out of range. */
} Effect;

/* `version` is the one in the header of the dump. */
Effect effect_of_luajit(uint32_t instruction, size_t position, unsigned version);

#endif
