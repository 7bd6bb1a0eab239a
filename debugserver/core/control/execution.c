#include "core/control/execution.h"

#include <string.h>

#include "engine/compat/compat.h"

static void find_runs(CompiledStatement *statement, const Code *code) {
    statement->first_run = statement->last_run = NO_RUN;
    for (int run = 0; run < (int)code->runs.count; run++) {
        if (line_range_has(statement->text.lines, code->runs.items[run])) {
            statement->first_run = statement->first_run == NO_RUN ? run : statement->first_run;
            statement->last_run = run;
        }
    }
}

static StatementLines infer_statement(const CodeExtents *extents, int line) {
    StatementLines found = {{line, line}, .cycle = {0, INT_MAX}};
    for (size_t index = 0; index < extents->statements.count; index++) {
        CodeLines lines = extents->statements.items[index];
        if (lines.first <= line && line <= lines.last) {
            found.lines = (LineRange){lines.first, lines.last};
        }
    }
    /* The first and last lines of `while true do` have no code, so it could be of any length. */
    for (size_t index = 0; index < extents->loops.count; index++) {
        const CodeLoop *loop = &extents->loops.items[index];
        found.holds_loop |= loop->kind != LOOP_ENDLESS &&
                            line_range_has(found.lines, loop->lines.first) &&
                            line_range_has(found.lines, loop->lines.last);
    }
    return found;
}

CompiledStatement execution_find_statement(Sources *sources, Code *code, int line) {
    CompiledStatement statement = {0};
    code_next_line(code, line); /* The runs are listed with the lines. */
    const StatementMap *map = sources_statements(sources, code->unit->chunk);
    if (map->is_doubtful || !statement_map_find(map, code_lines(code), line, &statement.text)) {
        statement.text = infer_statement(&code->extents, line);
        statement.is_inferred = true;
    }
    find_runs(&statement, code);
    return statement;
}

CompiledStatement execution_find_current(const Debuggee *debuggee, Frame frame, CodePlace place) {
    extents_learn(&place.code->extents, debuggee->spare_thread, frame.thread, frame.level);
    return execution_find_statement(debuggee->sources, place.code, place.line);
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

bool execution_is_running(lua_State *thread, lua_Debug *frame, const CodeLoop *loop) {
    const char *hidden = lua_getlocal(thread, frame, loop->hidden_local);
    lua_pop(thread, hidden != NULL);
    return hidden && strncmp(hidden, "(for ", strlen("(for ")) == 0;
}

/* The name of a temporary starts with a parenthesis. */
bool execution_is_in_body(lua_State *thread, lua_Debug *frame, const CodeLoop *loop) {
    if (!execution_is_running(thread, frame, loop)) {
        return false;
    }
    const char *name = lua_getlocal(thread, frame, loop->hidden_local + 1);
    lua_pop(thread, name != NULL);
    return name && name[0] != '(';
}

static bool is_running_body(lua_State *thread, const CodeLoop *loop) {
    lua_Debug frame;
    return lua_getstack(thread, 0, &frame) && lua_checkstack(thread, 1) &&
           execution_is_in_body(thread, &frame, loop);
}

bool execution_is_closing(lua_State *thread, CodePlace place) {
    for (size_t index = 0; index < place.code->extents.loops.count; index++) {
        const CodeLoop *loop = &place.code->extents.loops.items[index];
        if (loop->closing_line == place.line && place.line > 0 && !is_running_body(thread, loop)) {
            return true;
        }
    }
    return false;
}

bool execution_is_opening(lua_State *thread, CodePlace place) {
    for (size_t index = 0; index < place.code->extents.loops.count; index++) {
        const CodeLoop *loop = &place.code->extents.loops.items[index];
        if (loop->shared_line == place.line && place.line > 0 && is_running_body(thread, loop)) {
            return true;
        }
    }
    return false;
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
