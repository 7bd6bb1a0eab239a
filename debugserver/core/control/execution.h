/* Tells one execution of a statement from the next, where the engine reports only lines.
 *
 * The code of `f(\n a,\n b)` is on lines 1, 2, 3 and 1 again. Each such stretch of instructions on
 * one line is a run, and one execution goes through a statement's runs in order. So a line event
 * that no later run accounts for belongs to another execution.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_CONTROL_EXECUTION_H
#define MOONSTEP_CORE_CONTROL_EXECUTION_H

#include "core/common/debuggee.h"
#include "syntax/statement_map.h"

enum {
    NO_RUN = -1,
};

/* A statement as one function's code has it. */
typedef struct CompiledStatement {
    StatementLines text;
    /* There is no text, so its lines are those that the code visits before it comes back to the
     * first. That may be the body of a `for` loop, which only a running frame can tell. */
    bool is_inferred;
    int first_run; /* Indexes into the code's runs. */
    int last_run;
} CompiledStatement;

static inline LineRange code_lines(const Code *code) {
    return (LineRange){code->first_line, code->last_line};
}

/* The statement that has code on the line. */
CompiledStatement execution_find_statement(Sources *sources, Code *code, int line);

/* The statement's first run on the line after the run `after`, or NO_RUN. */
int execution_next_run(const CompiledStatement *statement, const Code *code, int after, int line);

/* With FEATURE_INSTRUCTIONS: whether the statement has code on one of `lines` that comes before the
 * frame's instruction, other than in the same run. */
bool execution_has_passed(const CompiledStatement *statement, CodePlace place, LineRange lines);

/* What a frame's locals show of its `for` loops. */
typedef struct LoopState {
    int hidden_locals; /* It rises and falls as loops are entered and left. */
    bool is_at_header; /* It is between two iterations. */
} LoopState;

LoopState execution_loop_state(Frame frame);

#endif
