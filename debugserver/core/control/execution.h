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
    bool is_inferred; /* There is no text to trust, so it comes from the code's extents. */
    int first_run;    /* Indexes into the code's runs. */
    int last_run;
} CompiledStatement;

static inline LineRange code_lines(const Code *code) {
    return (LineRange){code->first_line, code->last_line};
}

/* The statement that has code on the line. With no text, and until a frame has shown the code's
 * extents, that is the line alone. */
CompiledStatement execution_find_statement(Sources *sources, Code *code, int line);

/* The statement that a frame is at. */
CompiledStatement execution_find_current(const Debuggee *debuggee, Frame frame, CodePlace place);

/* The statement's first run on the line after the run `after`, or NO_RUN. */
int execution_next_run(const CompiledStatement *statement, const Code *code, int after, int line);

/* Whether the running frame, whose record this is, has begun a `for`, and is in its body. */
bool execution_is_running(lua_State *thread, lua_Debug *frame, const CodeLoop *loop);
bool execution_is_in_body(lua_State *thread, lua_Debug *frame, const CodeLoop *loop);

/* Whether the running frame is at a line only to close a `for`, which not every Lua reports. */
bool execution_is_closing(lua_State *thread, CodePlace place);

/* Whether it is in the body of a `for` that starts on the line where the header ends. */
bool execution_is_opening(lua_State *thread, CodePlace place);

/* With FEATURE_INSTRUCTIONS: whether the statement has code on one of `lines` that comes before the
 * frame's instruction, other than in the same run. */
bool execution_has_passed(const CompiledStatement *statement, CodePlace place, LineRange lines);

#endif
