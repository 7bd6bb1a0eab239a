/* The fields of a metatable that the VM reads. */
#ifndef MOONSTEP_OBJECT_METAMETHOD_H
#define MOONSTEP_OBJECT_METAMETHOD_H

/* The bytecode format fixes the numbers of the operators, from ADD to SHIFT_RIGHT. A table
 * remembers the absence of those before them. */
#define METAMETHODS(X)         \
    X(INDEX, "__index")        \
    X(NEW_INDEX, "__newindex") \
    X(COLLECT, "__gc")         \
    X(MODE, "__mode")          \
    X(LENGTH, "__len")         \
    X(EQUAL, "__eq")           \
    X(ADD, "__add")            \
    X(SUBTRACT, "__sub")       \
    X(MULTIPLY, "__mul")       \
    X(MODULO, "__mod")         \
    X(POWER, "__pow")          \
    X(DIVIDE, "__div")         \
    X(FLOOR_DIVIDE, "__idiv")  \
    X(BIT_AND, "__band")       \
    X(BIT_OR, "__bor")         \
    X(BIT_XOR, "__bxor")       \
    X(SHIFT_LEFT, "__shl")     \
    X(SHIFT_RIGHT, "__shr")    \
    X(NEGATE, "__unm")         \
    X(BIT_NOT, "__bnot")       \
    X(LESS, "__lt")            \
    X(LESS_EQUAL, "__le")      \
    X(CONCATENATE, "__concat") \
    X(CALL, "__call")          \
    X(CLOSE, "__close")        \
    X(NAME, "__name")          \
    X(PAIRS, "__pairs")        \
    X(PROTECTED, "__metatable")

typedef enum Metamethod {
#define X(name, text) METAMETHOD_##name,
    METAMETHODS(X)
#undef X
    METAMETHOD_COUNT
} Metamethod;

static inline const char *metamethod_text(Metamethod method) {
#define X(name, text) text,
    static const char *const texts[] = {METAMETHODS(X)};
#undef X
    return texts[method];
}

#endif
