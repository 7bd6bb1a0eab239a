/* The comparison that most conditions start with, such as `i == 500` or `self.kind ~= "bot"`.
 *
 * Where no metamethod could take part, reading the values shows that it is false, and so is the
 * whole expression. That spares a call and all that guards one. Anything else, including every true
 * result and every error, is left to Lua. For the OS thread that is running the state.
 */
#ifndef MOONSTEP_CORE_EVALUATE_COMPARISON_H
#define MOONSTEP_CORE_EVALUATE_COMPARISON_H

#include "engine/compat/compat.h"

/* A literal, or a variable and any fields of it. */
typedef struct PlainOperand {
    const char *start; /* In the expression's text: the literal, or the variable's name. */
    size_t length;
    bool is_literal;
    int first; /* Its constants: the literal or the name, and then those of the fields. */
    int last;
    int type; /* Of a literal, and its value if it is a number. */
    lua_Number number;

    /* The caller sets these for a variable. */
    int slot; /* How far above the base it is, or for a global, its environment. */
    bool is_global;
} PlainOperand;

typedef enum Relation {
    RELATION_NONE, /* The expression has another form. */
    RELATION_EQUAL,
    RELATION_UNEQUAL,
    RELATION_LESS,
    RELATION_LESS_OR_EQUAL,
    RELATION_GREATER,
    RELATION_GREATER_OR_EQUAL,
} Relation;

typedef struct PlainComparison {
    Relation relation;
    PlainOperand operands[2];
} PlainComparison;

/* For the text of a valid expression, which must last. Unless it has another form, this leaves the
 * table of its constants on top of some other new slots. It can raise. */
PlainComparison comparison_read(lua_State *thread, const char *text);

/* The variables are on the stack above `base`. The constants must be in the registry, under the
 * comparison's address. It pushes up to two values more than there are of those, and does not
 * raise. */
bool comparison_is_false(const PlainComparison *comparison, lua_State *thread, int base);

#endif
