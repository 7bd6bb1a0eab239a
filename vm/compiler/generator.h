/* The generator: turns expression trees into instructions. The caller names the destination (a
 * register, the top of the frame, a jump or a place to assign), so nothing is moved or patched
 * afterwards. Each tree is generated once, and is changed on the way.
 */
#ifndef MOONSTEP_COMPILER_GENERATOR_H
#define MOONSTEP_COMPILER_GENERATOR_H

#include "compiler/function.h"
#include "compiler/tree.h"

/* Somewhere to store a value, with its table and key already evaluated. */
typedef struct StoreTarget {
    Opcode store; /* OP_MOVE, OP_SETUPVAL, OP_SETTABUP, OP_SETTABLE, OP_SETI or OP_SETFIELD. */
    int owner;    /* The register or upvalue that is assigned, or that holds the table. */
    int key;
    TextPoint at;
} StoreTarget;

/* values.c */

/* Leaves the value in `target`, which may be a free register. The top ends where it was. */
void generate_into(OpenFunction *function, TreeNode *node, int target);

/* Leaves the value in a new temporary, and gives that. */
int generate_push(OpenFunction *function, TreeNode *node);

/* The same, except that a local is used where it is. */
int generate_register(OpenFunction *function, TreeNode *node);

/* The index of a constant that fits an operand, or NO_CONSTANT. It emits nothing. */
int generate_constant_operand(OpenFunction *function, const TreeNode *node);

/* Pushes `count` values, or ALL_VALUES, of a call or `...`. */
void generate_multiple(OpenFunction *function, TreeNode *node, int count);

/* Pushes a list of expressions, and gives their number, or ALL_VALUES if the last one is open. */
int generate_list(OpenFunction *function, TreeNode *list);

/* Pushes exactly `count` values from a list, which may be empty. */
void generate_adjusted(OpenFunction *function, TreeNode *list, int count, TextPoint at);

/* places.c */

StoreTarget generate_place(OpenFunction *function, TreeNode *node);

/* The place for `key` in the table that a register holds. */
StoreTarget generate_field(OpenFunction *function, int table, TreeNode *key, TextPoint at);

void generate_fetch(OpenFunction *function, TreeNode *node, int target);
void generate_store(OpenFunction *function, StoreTarget place, TreeNode *value);

/* operators.c */

void generate_arithmetic(OpenFunction *function, TreeNode *node, int target);

/* Emits the test for a comparison. The jump that must follow is taken if the outcome is `when`. */
void generate_comparison(OpenFunction *function, TreeNode *node, bool when);

/* conditions.c */

/* Jumps if the truth of the value is `when`, and otherwise falls through. */
Jumps generate_branch(OpenFunction *function, TreeNode *node, bool when);

/* The value of an `and`, an `or` or a comparison. */
void generate_logical(OpenFunction *function, TreeNode *node, int target);

/* tables.c */

/* Pushes a new table. */
void generate_table(OpenFunction *function, TreeNode *node);

/* Turns the fields parsed so far into code that is kept aside, so that their nodes can be freed.
 * Another field must follow. */
void generate_table_head(OpenFunction *function, TreeNode *node);

#endif
