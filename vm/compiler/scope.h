/* Scopes: which variable a name means, when locals live and die, and where each goto leads. */
#ifndef MOONSTEP_COMPILER_SCOPE_H
#define MOONSTEP_COMPILER_SCOPE_H

#include "compiler/function.h"
#include "compiler/tree.h"

typedef enum BlockKind {
    BLOCK_PLAIN,
    BLOCK_LOOP, /* What `break` leaves. */
    BLOCK_FUNCTION,
} BlockKind;

/* It lives on the parser's C stack, from scope_enter to scope_leave. */
typedef struct Block {
    BlockKind kind;
    Function *function;
    struct Block *outer;
    struct Block *body; /* The BLOCK_FUNCTION that it is part of. */
    int first_variable;
    int first_label;
    int first_goto;
    int first_register;
    int outer_visible_count;
    bool needs_closing;     /* One of its own locals is captured, or is to be closed. */
    bool forbids_tail_call; /* A to-be-closed variable is alive. */
} Block;

typedef struct Variable {
    const ImageString *name;
    VariableKind kind;
    Block *block;
    int shadowed; /* What the name meant before. */
    int slot;     /* Its register; NO_REGISTER if every use is replaced by `constant`. */
    int local;    /* Its entry among the function's locals. */
    ImageConstant constant;
} Variable;

/* A label, or a goto that waits for one. A `break` has no name. */
typedef struct Waypoint {
    const ImageString *name;
    int line;
    int visible_count;
    int local_top;
    int position;       /* Of a label. */
    Jumps jumps;        /* Of a goto. */
    bool needs_closing; /* Of a goto: it leaves a block that does. */
} Waypoint;

typedef struct Scope {
    Lexer *lexer;
    Block *block;
    const ImageString *environment;
    /* Of all open functions. Entry 0 is unused, so that 0 means "none". Those from visible_count on
     * are declared, but their statement is not over. */
    VECTOR(Variable) variables;
    int visible_count;
    VECTOR(int) meanings; /* The variable for each string's index. */
    VECTOR(Waypoint) labels;
    VECTOR(Waypoint) gotos;
} Scope;

/* Declares _ENV as the only upvalue of the main function. */
void scope_start(Scope *scope, Lexer *lexer, Function *main_function);

void scope_enter(Scope *scope, Block *block, BlockKind kind, Function *function);
void scope_leave(Scope *scope);

/* The pointer is valid until the next declaration. */
Variable *scope_declare(Scope *scope, const ImageString *name, VariableKind kind);

/* Makes the next `count` declared variables visible, in the next registers for locals. */
void scope_reveal(Scope *scope, int count);

/* Makes the next one visible as a name for a constant. */
void scope_reveal_constant(Scope *scope, ImageConstant constant);

/* Notes that the current block has a variable to be closed. */
void scope_require_closing(Scope *scope);

/* A local, an upvalue, a constant, or else a field of _ENV. */
Node *scope_resolve(Scope *scope, Tree *tree, const ImageString *name, Location at);

void scope_check_assignable(Scope *scope, const Node *node);

/* `ends_block` says that only void statements follow, so the block's locals are already dead. */
void scope_label(Scope *scope, const ImageString *name, int line, bool ends_block);
void scope_goto(Scope *scope, const ImageString *name, int line);
void scope_break(Scope *scope, Jumps jumps, int line);

/* For scope_leave: hands the block's gotos on, and says whether a CLOSE was emitted for breaks. */
bool scope_leave_gotos(Scope *scope);

#endif
