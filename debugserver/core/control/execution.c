#include "core/control/execution.h"

#include <string.h>

#include "core/stack/activation.h"

static void find_runs(CompiledStatement *statement, const Code *code) {
    statement->first_run = statement->last_run = NO_RUN;
    for (int run = 0; run < (int)code->runs.count; run++) {
        if (line_range_has(statement->text.lines, code->runs.items[run])) {
            statement->first_run = statement->first_run == NO_RUN ? run : statement->first_run;
            statement->last_run = run;
        }
    }
}

static void infer_lines(CompiledStatement *statement, const Code *code) {
    LineRange *lines = &statement->text.lines;
    for (int run = statement->first_run + 1; run < statement->last_run; run++) {
        lines->last = code->runs.items[run] > lines->last ? code->runs.items[run] : lines->last;
    }
    statement->text.cycle = (LineRange){0, INT_MAX};
    statement->is_inferred = true;
    find_runs(statement, code);
}

CompiledStatement execution_find_statement(Sources *sources, Code *code, int line) {
    CompiledStatement statement = {0};
    code_next_line(code, line); /* The runs are listed with the lines. */
    bool is_known = statement_map_find(sources_statements(sources, code->unit->chunk),
                                       code_lines(code), line, &statement.text);
    find_runs(&statement, code);
    if (!is_known) {
        infer_lines(&statement, code);
    }
    return statement;
}

int execution_next_run(const CompiledStatement *statement, const Code *code, int after, int line) {
    /* Within one execution, a line event always means another line. */
    if (statement->first_run == NO_RUN || statement->last_run >= (int)code->runs.count ||
        (after != NO_RUN && code->runs.items[after] == line)) {
        return NO_RUN;
    }
    for (int run = after == NO_RUN ? statement->first_run : after + 1; run <= statement->last_run;
         run++) {
        if (code->runs.items[run] == line) {
            return run;
        }
    }
    return NO_RUN;
}

bool execution_has_passed(const CompiledStatement *statement, CodePlace place, LineRange lines) {
    bool is_same_run = true;
    for (int position = place.position - 1; position >= 0; position--) {
        int line = engine_instruction(place.code, position).line;
        if (line == 0) {
            continue;
        }
        if (!line_range_has(statement->text.lines, line)) {
            return false;
        }
        is_same_run &= line == place.line;
        if (!is_same_run && line_range_has(lines, line)) {
            return true;
        }
    }
    return false;
}

/* A loop's hidden locals come just before its named ones, which exist only in its body. */
LoopState execution_loop_state(Frame frame) {
    LoopState state = {0};
    lua_Debug record;
    if (!lua_getstack(frame.thread, frame.level, &record) || !lua_checkstack(frame.thread, 1)) {
        return state;
    }
    const char *name;
    for (int number = 1; (name = lua_getlocal(frame.thread, &record, number)); number++) {
        lua_pop(frame.thread, 1);
        if (activation_is_temporary(name)) {
            break;
        }
        state.is_at_header = strncmp(name, "(for ", strlen("(for ")) == 0;
        state.hidden_locals += state.is_at_header;
    }
    return state;
}
