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
    OpenFunction *function;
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

typedef struct ScopeEntry {
    const ImageString *name;
    LocalAttribute kind;
    Block *block;
    int shadowed; /* What the name meant before. */
    int slot;     /* Its register; NO_REGISTER if every use is replaced by `constant`. */
    int local;    /* Its entry among the function's locals. */
    ImageConstant constant;
} ScopeEntry;

/* A label, or a goto that waits for one. A `break` has no name. */
typedef struct LabelOrGoto {
    const ImageString *name;
    int line;
    int visible_count;
    int local_top;
    int position;       /* Of a label. */
    Jumps jumps;        /* Of a goto. */
    bool needs_closing; /* Of a goto: it leaves a block with variables to close. */
} LabelOrGoto;

typedef struct ScopeStack {
    Lexer *lexer;
    Block *block;
    const ImageString *environment;
    /* The variables of all open functions. Entry 0 is unused, so that 0 means "none". Those from
     * visible_count on are declared, but their statement is not over. */
    VECTOR(ScopeEntry) variables;
    int visible_count;
    VECTOR(int) meanings; /* The variable for each string's index. */
    VECTOR(LabelOrGoto) labels;
    VECTOR(LabelOrGoto) gotos;
} ScopeStack;

/* Declares _ENV as the only upvalue of the main function. */
void scope_start(ScopeStack *scope, Lexer *lexer, OpenFunction *main_function);

void scope_enter(ScopeStack *scope, Block *block, BlockKind kind, OpenFunction *function);
void scope_leave(ScopeStack *scope);

/* The pointer is valid until the next declaration. */
ScopeEntry *scope_declare(ScopeStack *scope, const ImageString *name, LocalAttribute kind);

/* Makes the next `count` declared variables visible, in the next registers for locals. */
void scope_reveal(ScopeStack *scope, int count);

/* Makes the next one visible as a name for a constant. */
void scope_reveal_constant(ScopeStack *scope, ImageConstant constant);

/* Records that the current block has a variable to be closed. */
void scope_require_closing(ScopeStack *scope);

/* A local, an upvalue, a constant, or else a field of _ENV. */
TreeNode *scope_resolve(ScopeStack *scope, Tree *tree, const ImageString *name, TextPoint at);

void scope_check_assignable(ScopeStack *scope, const TreeNode *node);

/* `ends_block` says that only void statements follow, so the block's locals are already dead. */
void scope_label(ScopeStack *scope, const ImageString *name, int line, bool ends_block);
void scope_goto(ScopeStack *scope, const ImageString *name, int line);
void scope_break(ScopeStack *scope, Jumps jumps, int line);

/* For scope_leave: hands the block's gotos on, and says whether a CLOSE was emitted for breaks. */
bool scope_leave_gotos(ScopeStack *scope);

#endif
